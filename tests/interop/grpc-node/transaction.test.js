const assert = require('node:assert/strict');
const { it } = require('node:test');
const { TransactionResolution } = require(
  'rocketmq-client-nodejs/proto/apache/rocketmq/v2/definition_pb',
);
const { Inbox, Sandbox, take } = require('./fixture');

const { COMMIT, ROLLBACK, TRANSACTION_RESOLUTION_UNSPECIFIED: UNDECIDED } = TransactionResolution;

/** The checker answers by body, and decides nothing about a body that it was not told of. */
async function openWithChecker(t, resolutions) {
  const asked = new Inbox();
  const check = async (message) => {
    asked.add(message);
    return resolutions[message.body.toString()] ?? UNDECIDED;
  };
  const box = await Sandbox.open(t, { checker: { check } });
  return { box, asked, consumer: await box.simpleConsumer() };
}

async function begin(box, body) {
  const transaction = box.producer.beginTransaction();
  const { messageId: id } = await box.send(body, {}, transaction);
  return { transaction, id };
}

it('commit delivers', async (t) => {
  const { box, consumer } = await openWithChecker(t, {});
  const { transaction, id } = await begin(box, 'paid');
  await box.send('plain');
  assert.equal((await take(consumer)).body, 'plain');

  await transaction.commit();

  assert.deepEqual(await take(consumer), { id, topic: box.topic, body: 'paid', attempt: 1 });
});

it('rollback is final', async (t) => {
  const { box, asked, consumer } = await openWithChecker(t, { cancelled: COMMIT, later: COMMIT });
  const { transaction } = await begin(box, 'cancelled');

  await transaction.rollback();

  // Had the rollback been lost, its check would come first, and commit.
  await begin(box, 'later');
  assert.equal((await take(consumer)).body, 'later');
  assert.equal((await asked.first(1))[0].body, 'later');
});

it('orphans follow the checker', async (t) => {
  const resolutions = { abandoned: ROLLBACK, recovered: COMMIT };
  const { box, asked, consumer } = await openWithChecker(t, resolutions);

  const abandoned = await begin(box, 'abandoned');
  const [check] = await asked.first(1);
  const { id } = await begin(box, 'recovered');

  assert.deepEqual([check.id, check.topic, check.body], [abandoned.id, box.topic, 'abandoned']);
  assert.deepEqual(await take(consumer), { id, topic: box.topic, body: 'recovered', attempt: 1 });
});
