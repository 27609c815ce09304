package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import keel.interop.fixture.BrokerSettings;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Groups whose start is set in Keel's configuration, whatever their members ask for. */
@KeelOnly
class GroupStartTest {
  @RegisterExtension
  final Sandbox sandbox =
      new Sandbox(
          BrokerSettings.keelWith(
              """
      [groups.from-first]
      start = "first"

      [groups.from-last]
      start = "last"

      [groups.resuming]
      start = "last"
      """));

  private Topic topic;

  @BeforeEach
  void sendBacklog() throws Exception {
    topic = sandbox.newTopic(1);
    sandbox.send(topic, numbered("old", 2));
  }

  @Test
  void firstReadsTheBacklog() throws Exception {
    assertThat(consume("from-first", ConsumeFromWhere.CONSUME_FROM_LAST_OFFSET))
        .containsExactly("old-0", "old-1", "new");
  }

  @Test
  void lastSkipsTheBacklogEvenOfAYoungQueue() throws Exception {
    assertThat(consume("from-last", ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET))
        .containsExactly("new");
  }

  @Test
  void committedOffsetOverridesTheSetting() throws Exception {
    sandbox.admin().commit("resuming", topic.queue(0), 1);

    assertThat(consume("resuming", ConsumeFromWhere.CONSUME_FROM_LAST_OFFSET))
        .containsExactly("old-1", "new");
  }

  private List<String> consume(String group, ConsumeFromWhere asked) throws Exception {
    Member member =
        sandbox.newMember(group, topic, consumer -> consumer.setConsumeFromWhere(asked));
    Member.awaitBalanced(topic, member);
    sandbox.send(topic, List.of("new"));
    return member.inbox().await(List.of("new"));
  }
}
