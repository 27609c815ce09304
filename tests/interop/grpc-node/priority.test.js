const assert = require('node:assert/strict');
const { it } = require('node:test');
const { Sandbox, bodies, take } = require('./fixture');

it('highest priority comes first', async (t) => {
  const box = await Sandbox.open(t);
  for (const priority of [1, 3, 2]) await box.send(`level ${priority}`, { priority });

  const consumer = await box.simpleConsumer();

  const taken = [await take(consumer), await take(consumer), await take(consumer)];
  assert.deepEqual(bodies(taken), ['level 3', 'level 2', 'level 1']);
});
