// Reads the topic "orders" as a member of the consumer group "billing", until Ctrl-C.
const { SimpleConsumer } = require('rocketmq-client-nodejs');
const { connection } = require('./connection');

// The broker delivers a message again if it is not acknowledged within this time.
const INVISIBLE_MS = 30_000;

async function startConsumer(endpoint) {
  const consumer = new SimpleConsumer({
    ...connection(endpoint),
    consumerGroup: 'billing',
    subscriptions: new Map([['orders', '*']]),
    awaitDuration: 5_000,
  });
  await consumer.startup();
  return consumer;
}

/** Waits up to 5 seconds for orders. The handler returns false to fail an order. */
async function consumeBatch(consumer, handler) {
  for (const message of await consumer.receive(16, INVISIBLE_MS)) {
    if (handler(message.body.toString())) await consumer.ack(message);
  }
}

function bill(order) {
  const isBilled = order !== 'broken';
  console.log(isBilled ? 'billed' : 'failed', order);
  return isBilled;
}

async function main() {
  const consumer = await startConsumer();
  for (;;) await consumeBatch(consumer, bill);
}

if (require.main === module) main();

module.exports = { INVISIBLE_MS, consumeBatch, startConsumer };
