package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static keel.interop.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Push consumers that let the broker divide the queues, which 4.9 cannot do. */
class BrokerAssignmentTest {
  /** Asks the broker for AVG, and would take nothing if the client allocated for itself. */
  private static final class AverageInNameOnly extends AllocateMessageQueueAveragely {
    @Override
    public List<MessageQueue> allocate(
        String group, String self, List<MessageQueue> queues, List<String> members) {
      return List.of();
    }
  }

  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @Test
  void brokerDividesTheQueuesAndTakesThemBack() throws Exception {
    Topic topic = sandbox.newTopic(5);
    String group = sandbox.uniqueName();
    Member first = sandbox.newMember(group, topic, BrokerAssignmentTest::askTheBroker);
    Member second = sandbox.newMember(group, topic, BrokerAssignmentTest::askTheBroker);
    Member.awaitBalanced(topic, first, second);
    List<String> shared = numbered("shared", 50);

    sandbox.send(topic, shared);

    eventually(
        () ->
            assertThat(Stream.of(first, second).flatMap(member -> member.inbox().texts().stream()))
                .containsExactlyInAnyOrderElementsOf(shared));

    first.consumer().shutdown();
    List<String> alone = numbered("alone", 10);
    sandbox.send(topic, alone);

    assertThat(second.inbox().await(alone)).containsAll(alone);
  }

  private static void askTheBroker(DefaultMQPushConsumer consumer) {
    consumer.setClientRebalance(false);
    consumer.setAllocateMessageQueueStrategy(new AverageInNameOnly());
  }
}
