package keel.interop;

import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import keel.interop.fixture.Assignments;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Sandbox;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragelyByCircle;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueConsistentHash;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The broker's answers to request 400, against those of Java's own strategies. */
class AllocatorTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @ParameterizedTest
  @ValueSource(ints = {2, 14})
  void averageAndCircleAgreeWithJava(int queues) throws Exception {
    Assignments group = threeMembersOn(queues);

    group.assertBrokerAgreesWith(new AllocateMessageQueueAveragely());
    group.assertBrokerAgreesWith(new AllocateMessageQueueAveragelyByCircle());
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 32})
  @KeelOnly
  void consistentHashAgreesWithJava(int queues) throws Exception {
    threeMembersOn(queues).assertBrokerAgreesWith(new AllocateMessageQueueConsistentHash());
  }

  /** Apache's broker answers with no assignment, and the member sits idle without a reason. */
  @Test
  @KeelOnly
  void unknownStrategyIsRefusedByName() throws Exception {
    Assignments group =
        new Assignments(sandbox, sandbox.uniqueName(), sandbox.newTopic(2)).join("only");

    assertThatExceptionOfType(MQBrokerException.class)
        .isThrownBy(() -> group.byBroker("no_such_strategy"))
        .withMessageContaining("no_such_strategy");
  }

  /** They join in an order that is neither Java's string order nor a numeric one. */
  private Assignments threeMembersOn(int queues) throws Exception {
    return new Assignments(sandbox, sandbox.uniqueName(), sandbox.newTopic(queues))
        .join("m9", "Z", "m10");
  }
}
