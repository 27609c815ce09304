const assert = require('node:assert/strict');
const { it } = require('node:test');
const { Sandbox, bodies, take } = require('./fixture');

// The client misses settings that come while it still fetches routes, and then hangs for 5 min.
it('clients start with three topics', async (t) => {
  const topics = ['startup-1', 'startup-2', 'startup-3'];

  const box = await Sandbox.open(t, { topics });
  const consumer = await box.simpleConsumer({ topics });

  for (const topic of topics) await box.send(topic, { topic });
  const received = [await take(consumer), await take(consumer), await take(consumer)];
  assert.deepEqual(bodies(received).sort(), topics);
});
