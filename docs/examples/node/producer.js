// Sends each of its arguments to the topic "orders".
const { Producer } = require('rocketmq-client-nodejs');
const { connection } = require('./connection');

async function startProducer(endpoint) {
  const producer = new Producer({ ...connection(endpoint), topics: ['orders'] });
  await producer.startup();
  return producer;
}

/** Returns the message's id, once the broker has stored it. */
async function send(producer, order) {
  const receipt = await producer.send({ topic: 'orders', body: Buffer.from(order) });
  return receipt.messageId;
}

async function main() {
  const producer = await startProducer();
  try {
    for (const order of process.argv.slice(2)) {
      console.log(`sent ${order} as ${await send(producer, order)}`);
    }
  } finally {
    await producer.shutdown();
  }
}

if (require.main === module) main();

module.exports = { send, startProducer };
