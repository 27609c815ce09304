const assert = require('node:assert/strict');
const { randomBytes } = require('node:crypto');
const { it } = require('node:test');
const { SHORTEST_INVISIBLE_MS, Sandbox, bodies, deliveryOf, receive, take } = require('./fixture');

it('message arrives whole', async (t) => {
  const box = await Sandbox.open(t);
  const consumer = await box.simpleConsumer();
  const keys = ['order-1', 'customer-2'];
  const properties = new Map([['city', '杭州']]);

  const { messageId: id } = await box.send('grüße\0', { tag: 'paid', keys, properties });

  const got = await receive(consumer);
  assert.deepEqual(deliveryOf(got), { id, topic: box.topic, body: 'grüße\0', attempt: 1 });
  assert.deepEqual([got.tag, got.keys, got.properties], ['paid', keys, properties]);
  assert(!got.corrupted, 'the digest differs');
});

it('large body arrives', async (t) => {
  const box = await Sandbox.open(t);
  const consumer = await box.simpleConsumer();
  // This client refuses a reply over 4 MiB, so it cannot take the largest legal body.
  const body = randomBytes(4_000_000);

  await box.send(body);

  assert(body.equals((await receive(consumer)).body), 'the body differs');
});

it('tags filter', async (t) => {
  const box = await Sandbox.open(t);
  const consumer = await box.simpleConsumer({ tags: 'red || blue' });

  for (const tag of ['green', 'red', 'grey', 'blue']) await box.send(tag, { tag });

  assert.deepEqual(bodies([await take(consumer), await take(consumer)]).sort(), ['blue', 'red']);
  assert.deepEqual(await consumer.receive(), []);
});

it('only an unacknowledged message returns', async (t) => {
  const box = await Sandbox.open(t);
  const consumer = await box.simpleConsumer();
  await box.send('done');
  await consumer.ack(await receive(consumer, SHORTEST_INVISIBLE_MS));
  const { messageId: id } = await box.send('dropped');

  // Had the ack been lost, its message would return a second earlier.
  await receive(consumer, SHORTEST_INVISIBLE_MS + 1000);

  assert.deepEqual(await take(consumer), { id, topic: box.topic, body: 'dropped', attempt: 2 });
});

it('invisible time can be shortened', async (t) => {
  const box = await Sandbox.open(t);
  const consumer = await box.simpleConsumer();
  const { messageId: id } = await box.send('again');

  await consumer.changeInvisibleDuration(await receive(consumer, 3_600_000), 1000);

  assert.deepEqual(await take(consumer), { id, topic: box.topic, body: 'again', attempt: 2 });
});
