package keel.interop.spring;

import static keel.interop.spring.fixture.Waiting.eventually;
import static org.apache.rocketmq.spring.core.RocketMQLocalTransactionState.COMMIT;
import static org.apache.rocketmq.spring.core.RocketMQLocalTransactionState.ROLLBACK;
import static org.apache.rocketmq.spring.core.RocketMQLocalTransactionState.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import keel.interop.spring.fixture.Application;
import keel.interop.spring.fixture.Inbox;
import keel.interop.spring.fixture.Topics;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.spring.annotation.ConsumeMode;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.annotation.RocketMQTransactionListener;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionListener;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionState;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.messaging.Message;
import org.springframework.messaging.support.MessageBuilder;

@SpringBootTest(
    classes = {Application.class, TransactionTest.Decider.class, TransactionTest.Listener.class},
    properties = "rocketmq.producer.group=transaction-producer")
class TransactionTest {
  private static final String TOPIC = "transactions";

  /** Answers at once with the send's argument, and a check-back with the message's header. */
  @RocketMQTransactionListener
  static class Decider implements RocketMQLocalTransactionListener {
    final Set<String> asked = ConcurrentHashMap.newKeySet();

    @Override
    @SuppressWarnings("rawtypes") // As the starter declares it.
    public RocketMQLocalTransactionState executeLocalTransaction(Message message, Object atOnce) {
      return (RocketMQLocalTransactionState) atOnce;
    }

    @Override
    @SuppressWarnings("rawtypes") // As the starter declares it.
    public RocketMQLocalTransactionState checkLocalTransaction(Message message) {
      asked.add(message.getHeaders().get("name", String.class));
      return RocketMQLocalTransactionState.valueOf(
          message.getHeaders().get("whenAsked", String.class));
    }
  }

  @RocketMQMessageListener(topic = TOPIC, consumerGroup = TOPIC, consumeMode = ConsumeMode.ORDERLY)
  static class Listener extends Inbox<String> implements RocketMQListener<String> {
    @Override
    public void onMessage(String message) {
      add(message);
    }
  }

  @Autowired RocketMQTemplate template;
  @Autowired Decider decider;
  @Autowired Listener listener;

  @BeforeAll
  static void createTopics() throws Exception {
    Topics.create(1, TOPIC);
  }

  @Test
  void commitDelivers() {
    send("committed", COMMIT, ROLLBACK);

    awaitDelivery("committed");
  }

  @Test
  void rollbackIsFinal() {
    // Had the rollback been lost, its check-back would come first, and commit.
    send("rolled back", ROLLBACK, COMMIT);
    send("after the rollback", UNKNOWN, COMMIT);

    awaitDelivery("after the rollback");
    assertThat(listener.arrived()).doesNotContain("rolled back");
    assertThat(decider.asked).doesNotContain("rolled back");
  }

  @Test
  void checkBackCommits() {
    send("slow", UNKNOWN, COMMIT);
    send("quick", COMMIT, COMMIT);

    awaitDelivery("slow");
    assertThat(decider.asked).contains("slow");
    assertThat(listener.arrived()).containsSubsequence("quick", "slow");
  }

  @Test
  void checkBackRollsBack() {
    send("abandoned", UNKNOWN, ROLLBACK);
    eventually(() -> assertThat(decider.asked).contains("abandoned"));
    send("after the check-back", UNKNOWN, COMMIT);

    awaitDelivery("after the check-back");
    assertThat(listener.arrived()).doesNotContain("abandoned");
  }

  private void send(
      String name, RocketMQLocalTransactionState atOnce, RocketMQLocalTransactionState whenAsked) {
    Message<String> message =
        MessageBuilder.withPayload(name)
            .setHeader("name", name)
            .setHeader("whenAsked", whenAsked.name())
            .build();
    assertThat(template.sendMessageInTransaction(TOPIC, message, atOnce).getSendStatus())
        .isEqualTo(SendStatus.SEND_OK);
  }

  private void awaitDelivery(String name) {
    eventually(() -> assertThat(listener.arrived()).containsOnlyOnce(name));
  }
}
