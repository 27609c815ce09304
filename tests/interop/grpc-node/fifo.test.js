const assert = require('node:assert/strict');
const { it } = require('node:test');
const { Sandbox, bodies, numbered, receive, take } = require('./fixture');

it('FIFO group waits for its ack', async (t) => {
  const box = await Sandbox.open(t);
  const consumer = await box.simpleConsumer({ group: 'fifo-simple' });
  for (const body of ['a1', 'a2', 'a3']) await box.send(body, { messageGroup: 'a' });
  const held = await receive(consumer);
  assert.deepEqual([held.body.toString(), held.messageGroup], ['a1', 'a']);

  await box.send('b1', { messageGroup: 'b' });
  assert.equal((await take(consumer)).body, 'b1');

  await consumer.ack(held);
  assert.deepEqual(bodies([await take(consumer), await take(consumer)]), ['a2', 'a3']);
});

it('FIFO push consumer keeps order', async (t) => {
  const box = await Sandbox.open(t);
  // More than one reply holds, so the rest comes only after the consumer's acks.
  const sent = numbered(40);
  for (const body of sent) await box.send(body, { messageGroup: 'a' });

  const received = await box.listen({ group: 'fifo-push' });

  assert.deepEqual(bodies(await received.first(sent.length)), sent);
});
