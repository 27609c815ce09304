package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static keel.interop.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Members of one group that disagree. Apache's broker applies one subscription to them all. */
@KeelOnly
class MixedSubscriptionsTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @Test
  void eachMemberGetsItsOwnTagFromItsOwnQueues() throws Exception {
    Topic topic = sandbox.newTopic(4);
    String group = sandbox.uniqueName();
    Member red =
        sandbox.newMember(group, topic, consumer -> consumer.subscribe(topic.name(), "red"));
    Member blue =
        sandbox.newMember(
            group,
            topic,
            consumer -> consumer.subscribe(topic.name(), MessageSelector.bySql("TAGS = 'blue'")));
    Member green =
        sandbox.newMember(group, topic, consumer -> consumer.subscribe(topic.name(), "green"));
    Member.awaitBalanced(topic, red, blue, green);

    for (MessageQueue queue : topic.queues()) {
      for (String tag : List.of("red", "blue", "green")) {
        sendBurst(topic, queue, tag);
      }
    }

    assertGetsExactly(red, topic, "red");
    assertGetsExactly(blue, topic, "blue");
    assertGetsExactly(green, topic, "green");
  }

  @Test
  void memberKeepsATopicThatTheOtherDoesNotName() throws Exception {
    Topic one = sandbox.newTopic(2);
    Topic other = sandbox.newTopic(2);
    String group = sandbox.uniqueName();
    Map<Topic, Member> members =
        Map.of(one, sandbox.newMember(group, one), other, sandbox.newMember(group, other));

    for (Topic topic : members.keySet()) {
      // The client divides each topic among all members, whatever they subscribe to.
      eventually(() -> assertThat(members.get(topic).queuesOf(topic)).hasSize(1));
      for (MessageQueue queue : topic.queues()) {
        sendBurst(topic, queue, "any");
      }
      assertGetsExactly(members.get(topic), topic, "any");
    }
  }

  private void sendBurst(Topic topic, MessageQueue queue, String tag) throws Exception {
    for (String text : burst(queue, tag)) {
      sandbox.send(topic.tagged(tag, text), queue);
    }
  }

  private static void assertGetsExactly(Member member, Topic topic, String tag) {
    List<String> expected =
        member.queuesOf(topic).stream().flatMap(queue -> burst(queue, tag).stream()).toList();
    assertThat(member.inbox().await(expected))
        .isNotEmpty()
        .containsExactlyInAnyOrderElementsOf(expected);
  }

  private static List<String> burst(MessageQueue queue, String tag) {
    return numbered(tag + "-" + queue.getQueueId(), 10);
  }
}
