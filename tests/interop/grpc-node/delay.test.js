const assert = require('node:assert/strict');
const { it } = require('node:test');
const { Sandbox, receive, take } = require('./fixture');

// A whole second, since a broker may round down to one.
const inSeconds = (seconds) => new Date((Math.floor(Date.now() / 1000) + seconds) * 1000);

it('delayed message waits until due', async (t) => {
  const box = await Sandbox.open(t);
  const consumer = await box.simpleConsumer();
  const due = inSeconds(4);

  const { messageId } = await box.send('later', { deliveryTimestamp: due });

  const got = await receive(consumer);
  assert(Date.now() >= due, `arrived ${due - Date.now()} ms early`);
  assert.deepEqual([got.messageId, got.deliveryTimestamp], [messageId, due]);
});

it('recalled message never arrives', async (t) => {
  const box = await Sandbox.open(t);
  const consumer = await box.simpleConsumer();
  const receipt = await box.send('recalled', { deliveryTimestamp: inSeconds(6) });

  const recalled = await box.producer.recallMessage(box.topic, receipt.recallHandle);

  assert.equal(recalled.messageId, receipt.messageId);
  await box.send('kept', { deliveryTimestamp: inSeconds(7) });
  assert.equal((await take(consumer)).body, 'kept');
});
