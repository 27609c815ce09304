package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static keel.interop.fixture.Messages.texts;
import static keel.interop.fixture.Waiting.eventually;
import static keel.interop.fixture.Waiting.nextMillisecond;
import static org.apache.rocketmq.client.consumer.store.ReadOffsetType.READ_FROM_MEMORY;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import keel.interop.fixture.ClientVersion;
import keel.interop.fixture.Codes;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Running consumers whose offsets are outdated by a deletion or a reset. */
@KeelOnly
class OutdatedOffsetTest {
  private static final int CONSUME_STATS = 208;
  private static final int DELETE_TOPIC = 215;
  private static final Pattern PULL_OFFSET = Pattern.compile("\"pullOffset\":(\\d+)");

  @RegisterExtension final Sandbox sandbox = new Sandbox();
  private Topic topic;
  private String group;

  @BeforeEach
  void createTopic() throws Exception {
    topic = sandbox.newTopic(1);
    group = sandbox.uniqueName();
  }

  @Test
  void pushConsumerSkipsNothingOfATopicThatIsMadeAgain() throws Exception {
    Member member = sandbox.newMember(group, topic);
    sandbox.send(topic, numbered("old", 10));
    sandbox.admin().awaitCommitted(group, topic.queue(0), 10);

    member.consumer().suspend();
    assertThat(sandbox.admin().askBroker(DELETE_TOPIC, Map.of("topic", topic.name())).getCode())
        .isEqualTo(Codes.SUCCESS);
    sandbox.admin().putTopic(topic.name(), 1);
    List<String> fresh = numbered("new", 5);
    sandbox.send(topic, fresh);
    member.consumer().resume();

    assertThat(member.inbox().await(fresh)).containsOnlyOnceElementsOf(fresh);
    sandbox.admin().awaitCommitted(group, topic.queue(0), 5);
  }

  @Test
  void forwardResetHoldsAgainstALitePullConsumer() throws Exception {
    DefaultLitePullConsumer consumer = newConsumer();
    sandbox.send(topic, numbered("read", 3));
    poll(consumer, 3);
    commitAndWait(consumer);
    sandbox.admin().awaitCommitted(group, topic.queue(0), 3);
    sandbox.send(topic, numbered("skipped", 5));

    sandbox.admin().reset(group, topic, -1);
    sandbox.send(topic, List.of("new"));
    // Its commit must come after it has followed the reset, which the pull of this message shows.
    eventually(() -> assertThat(pulledTo()).isEqualTo(9));
    commitAndWait(consumer);
    assertThat(sandbox.admin().committedOffset(group, topic.queue(0))).isEqualTo(8);
  }

  @Test
  void backwardResetHoldsAgainstALitePullConsumer() throws Exception {
    DefaultLitePullConsumer consumer = newConsumer();
    sandbox.send(topic, numbered("old", 2));
    long between = nextMillisecond();
    List<String> recent = numbered("recent", 100);
    sandbox.send(topic, recent);
    poll(consumer, 102);

    sandbox.admin().reset(group, topic, between);
    eventually(() -> assertThat(pulledTo()).isBetween(3L, 101L));
    commitAndWait(consumer);
    assertThat(sandbox.admin().committedOffset(group, topic.queue(0))).isEqualTo(2);
    assertThat(poll(consumer, 100)).isEqualTo(recent);
  }

  private DefaultLitePullConsumer newConsumer() throws Exception {
    return sandbox.newLitePuller(
        group,
        client -> {
          client.setAutoCommit(false);
          client.setPullThresholdForQueue(20);
          client.assign(List.of(topic.queue(0)));
        });
  }

  /** Does at once what the consumer does every 5 s, and waits for the answer. */
  private void commitAndWait(DefaultLitePullConsumer consumer) throws Exception {
    ClientVersion.commit(consumer);
    long offset = consumer.getOffsetStore().readOffset(topic.queue(0), READ_FROM_MEMORY);
    consumer.getOffsetStore().updateConsumeOffsetToBroker(topic.queue(0), offset, false);
  }

  private long pulledTo() throws Exception {
    Map<String, String> fields = Map.of("consumerGroup", group, "topic", topic.name());
    var reply = sandbox.admin().askBroker(CONSUME_STATS, fields);
    Matcher found = PULL_OFFSET.matcher(new String(reply.getBody(), StandardCharsets.UTF_8));
    assertThat(found.find()).isTrue();
    return Long.parseLong(found.group(1));
  }

  private static List<String> poll(DefaultLitePullConsumer consumer, int count) {
    List<String> received = new ArrayList<>();
    eventually(
        () -> {
          received.addAll(texts(consumer.poll(100)));
          assertThat(received).hasSizeGreaterThanOrEqualTo(count);
        });
    return received;
  }
}
