// Apache's Node clients, aimed at the broker that ../with-broker started.
const assert = require('node:assert/strict');
const { EventEmitter, once } = require('node:events');
const {
  ConsumeResult,
  LitePushConsumerBuilder,
  Producer,
  PushConsumer,
  SimpleConsumer,
} = require('rocketmq-client-nodejs');

// Only a failing test waits this long.
const PATIENCE_MS = 30_000;
// The least that the broker accepts.
const SHORTEST_AWAIT_MS = 5_000;
const SHORTEST_INVISIBLE_MS = 10_000;
const QUEUES_PER_TOPIC = 8;

const connection = { endpoints: process.env.INTEROP_GRPC, namespace: '' };
assert(connection.endpoints, 'INTEROP_GRPC is not set; run tests/interop/run --suite grpc-node');

function deliveryOf({ messageId, topic, body, deliveryAttempt }) {
  return { id: messageId, topic, body: body.toString(), attempt: deliveryAttempt };
}

const bodies = (deliveries) => deliveries.map((each) => each.body);

/** Bodies that sort in the order of their numbers. */
const numbered = (count) => Array.from({ length: count }, (_, i) => `message-${100 + i}`);

/** Polls until it has one message, and leaves it unacknowledged. */
async function receive(consumer, invisibleMs = 60_000) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; ) {
    const messages = await consumer.receive(1, invisibleMs);
    assert(messages.length <= 1, `asked for one message, got ${messages.length}`);
    if (messages.length === 1) return messages[0];
  }
  assert.fail(`no message after ${PATIENCE_MS} ms`);
}

/** Receives one message, acknowledges it and describes it. */
async function take(consumer) {
  const message = await receive(consumer);
  await consumer.ack(message);
  return deliveryOf(message);
}

/** Keeps what a listener or checker was given, in order of arrival. */
class Inbox {
  #deliveries = [];
  #events = new EventEmitter();

  add(message) {
    this.#deliveries.push(deliveryOf(message));
    this.#events.emit('arrival');
  }

  async first(count) {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    while (this.#deliveries.length < count) {
      await once(this.#events, 'arrival', { signal }).catch(() =>
        assert.fail(`want ${count} messages, got [${bodies(this.#deliveries)}]`),
      );
    }
    return this.#deliveries.slice(0, count);
  }
}

/** Gives a test a topic and a group named after it, and stops its clients. */
class Sandbox {
  #stops = [];
  #producer;

  constructor(t) {
    this.topic = t.name.replaceAll(/\W/g, '-');
    t.after(async () => {
      for (const stop of this.#stops.reverse()) await stop();
    });
  }

  /** A sandbox whose producer runs. */
  static async open(t, producerOptions = {}) {
    const sandbox = new Sandbox(t);
    const options = { ...connection, topics: [sandbox.topic], ...producerOptions };
    sandbox.#producer = await sandbox.#start(new Producer(options));
    return sandbox;
  }

  get producer() {
    return this.#producer;
  }

  send(body, fields = {}, transaction = undefined) {
    const message = { topic: this.topic, body: Buffer.from(body), ...fields };
    return this.#producer.send(message, transaction);
  }

  simpleConsumer({ group = this.topic, topics = [this.topic], tags = '*' } = {}) {
    return this.#start(
      new SimpleConsumer({
        ...connection,
        consumerGroup: group,
        subscriptions: new Map(topics.map((topic) => [topic, tags])),
        awaitDuration: SHORTEST_AWAIT_MS,
      }),
    );
  }

  /** Starts a push consumer, whose listener fails the messages that `accept` refuses. */
  async listen({ group = this.topic, accept = () => true } = {}) {
    const received = new Inbox();
    const consume = (message) => {
      received.add(message);
      return accept(message) ? ConsumeResult.SUCCESS : ConsumeResult.FAILURE;
    };
    const consumer = new PushConsumer({
      ...connection,
      consumerGroup: group,
      subscriptions: new Map([[this.topic, '*']]),
      messageListener: { consume },
    });
    await consumer.startup();
    this.#stops.push(() => Promise.all([consumer.shutdown(), this.#endLongPolls()]));
    return received;
  }

  /** Starts a lite push consumer that accepts everything. */
  async listenLite(liteTopic, offsetOption) {
    const received = new Inbox();
    const consume = (message) => {
      received.add(message);
      return ConsumeResult.SUCCESS;
    };
    const consumer = await new LitePushConsumerBuilder()
      .setClientConfiguration(connection)
      .setConsumerGroup(this.topic)
      .bindTopic(this.topic)
      .setMessageListener({ consume })
      .build();
    await consumer.subscribeLite(liteTopic, offsetOption);
    this.#stops.push(() => Promise.all([consumer.close(), this.send('end', { liteTopic })]));
    return received;
  }

  // A push consumer that shuts down waits for its polls, which last 20 s unless a message comes.
  async #endLongPolls() {
    for (const messageGroup of numbered(QUEUES_PER_TOPIC)) await this.send('end', { messageGroup });
  }

  async #start(client) {
    await client.startup();
    this.#stops.push(() => client.shutdown());
    return client;
  }
}

module.exports = {
  SHORTEST_INVISIBLE_MS,
  Inbox,
  Sandbox,
  bodies,
  deliveryOf,
  numbered,
  receive,
  take,
};
