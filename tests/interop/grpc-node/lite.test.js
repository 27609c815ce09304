const assert = require('node:assert/strict');
const { it } = require('node:test');
const { OffsetOption } = require('rocketmq-client-nodejs');
const { Sandbox, bodies, numbered } = require('./fixture');

it('lite topics come in order', async (t) => {
  const box = await Sandbox.open(t);
  const sent = numbered(40);
  await box.send('other', { liteTopic: 'other' });
  for (const body of sent) await box.send(body, { liteTopic: 'mine' });

  const received = await box.listenLite('mine', OffsetOption.ofOffset(2));

  assert.deepEqual(bodies(await received.first(38)), sent.slice(2));
});
