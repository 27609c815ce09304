package keel.interop;

import static keel.interop.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import keel.interop.fixture.ClientVersion;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.common.UtilAll;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Where a new group starts, in a queue that holds "old", then a whole second, then "recent". */
class ConsumeFromWhereTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  private Topic topic;
  private long betweenOldAndRecentMs;

  @BeforeEach
  void sendOldThenRecent() throws Exception {
    topic = sandbox.newTopic(1);
    sandbox.send(topic, List.of("old"));
    // A consumer names its starting time in whole seconds.
    betweenOldAndRecentMs = (System.currentTimeMillis() / 1000 + 1) * 1000;
    eventually(() -> assertThat(System.currentTimeMillis()).isGreaterThan(betweenOldAndRecentMs));
    sandbox.send(topic, List.of("recent"));
    sandbox.admin().awaitMaxOffset(topic.queue(0), 2);
  }

  /** A broadcasting member keeps its own offsets, so its choice decides. */
  @ParameterizedTest
  @CsvSource({
    "CONSUME_FROM_FIRST_OFFSET, old recent new",
    "CONSUME_FROM_TIMESTAMP, recent new",
    "CONSUME_FROM_LAST_OFFSET, new"
  })
  void broadcastingMemberStartsWhereItAsks(ConsumeFromWhere start, String expected)
      throws Exception {
    assertThat(consume(sandbox.uniqueName(), start, ClientVersion::broadcast))
        .containsExactly(expected.split(" "));
  }

  /**
   * A clustering member first asks the broker, and RocketMQ answers 0 for a young queue that still
   * has its first message. The member takes that for a committed offset.
   */
  @ParameterizedTest
  @EnumSource(
      names = {"CONSUME_FROM_FIRST_OFFSET", "CONSUME_FROM_TIMESTAMP", "CONSUME_FROM_LAST_OFFSET"})
  void clusteringMemberStartsAYoungQueueAtZero(ConsumeFromWhere start) throws Exception {
    assertThat(consume(sandbox.uniqueName(), start, unchanged -> {}))
        .containsExactly("old", "recent", "new");
  }

  @ParameterizedTest
  @EnumSource(names = {"CONSUME_FROM_FIRST_OFFSET", "CONSUME_FROM_LAST_OFFSET"})
  void committedOffsetOverridesTheChoice(ConsumeFromWhere start) throws Exception {
    String group = sandbox.uniqueName();
    sandbox.admin().createGroup(group);
    sandbox.admin().commit(group, topic.queue(0), 1);

    assertThat(consume(group, start, unchanged -> {})).containsExactly("recent", "new");
  }

  private List<String> consume(
      String group, ConsumeFromWhere start, Sandbox.Setup<DefaultMQPushConsumer> model)
      throws Exception {
    Member member =
        sandbox.newMember(
            group,
            topic,
            consumer -> {
              model.apply(consumer);
              consumer.setConsumeFromWhere(start);
              consumer.setConsumeTimestamp(UtilAll.timeMillisToHumanString3(betweenOldAndRecentMs));
            });
    Member.awaitBalanced(topic, member);
    sandbox.send(topic, List.of("new"));
    return member.inbox().await(List.of("new"));
  }
}
