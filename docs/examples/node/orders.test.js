const assert = require('node:assert/strict');
const { test } = require('node:test');
const { INVISIBLE_MS, consumeBatch, startConsumer } = require('./consumer');
const { startKeel } = require('./keel');
const { send, startProducer } = require('./producer');

test('only the failed order comes again', async (t) => {
  const keel = await startKeel('topics.orders.queues=1');
  const clients = [];
  t.after(async () => {
    for (const client of clients) await client.shutdown();
    await keel.stop();
  });
  const producer = await startProducer(keel.grpc);
  clients.push(producer);
  const consumer = await startConsumer(keel.grpc);
  clients.push(consumer);
  const attempts = [];
  const handle = (order) => {
    attempts.push(order);
    return order !== 'broken';
  };

  await send(producer, 'tea');
  await send(producer, 'broken');
  await consumeBatch(consumer, handle);
  assert.deepEqual(attempts, ['tea', 'broken']);

  keel.run('clock', 'advance', `${INVISIBLE_MS}ms`);

  await consumeBatch(consumer, handle);
  assert.deepEqual(attempts, ['tea', 'broken', 'broken']);
});
