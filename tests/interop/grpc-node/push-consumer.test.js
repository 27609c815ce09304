const assert = require('node:assert/strict');
const { it } = require('node:test');
const { Sandbox, bodies, numbered } = require('./fixture');

it('every message is pushed', async (t) => {
  const box = await Sandbox.open(t);
  const received = await box.listen();
  const sent = numbered(50);

  for (const body of sent) await box.send(body);

  assert.deepEqual(bodies(await received.first(sent.length)).sort(), sent);
});

it('failed message is pushed again', async (t) => {
  const box = await Sandbox.open(t);
  const accept = ({ body, deliveryAttempt }) => body.toString() !== 'flaky' || deliveryAttempt > 2;
  const received = await box.listen({ accept });

  const { messageId: id } = await box.send('flaky');

  const attempts = [1, 2, 3].map((attempt) => ({ id, topic: box.topic, body: 'flaky', attempt }));
  assert.deepEqual(await received.first(3), attempts);
});
