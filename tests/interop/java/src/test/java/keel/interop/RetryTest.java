package keel.interop;

import static keel.interop.fixture.Messages.text;
import static keel.interop.fixture.Messages.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.util.List;
import keel.interop.fixture.Deliveries;
import keel.interop.fixture.Delivery;
import keel.interop.fixture.Member;
import keel.interop.fixture.Messages;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What happens to a message that its consumer fails. */
class RetryTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @Test
  void failuresBackOffThenEndInTheDeadLetterQueue() throws Exception {
    Topic topic = sandbox.newTopic(1);
    String group = sandbox.uniqueName();
    Deliveries deliveries = Deliveries.failing(message -> true);
    sandbox.newMember(
        group,
        topic,
        consumer -> {
          deliveries.listenConcurrently(consumer);
          consumer.setMaxReconsumeTimes(2);
        });

    SendResult sent = sandbox.send(topic.tagged("red", "poison"), topic.queue(0));

    List<MessageExt> dead = sandbox.awaitDeadLetters(group);
    List<Delivery> tries = deliveries.await(3);
    assertThat(tries).extracting(Delivery::reconsumeTimes).containsExactly(0, 1, 2);
    assertThat(tries)
        .extracting(Delivery::message)
        .extracting(MessageExt::getTopic, MessageExt::getMsgId, MessageExt::getTags)
        .containsOnly(tuple(topic.name(), sent.getMsgId(), "red"));
    // Retry n waits for level n + 2.
    assertThat(tries.get(1).atMs() - tries.get(0).atMs()).isGreaterThanOrEqualTo(3000);
    assertThat(tries.get(2).atMs() - tries.get(1).atMs()).isGreaterThanOrEqualTo(4000);
    assertThat(texts(dead)).containsExactly("poison");
    assertThat(dead.get(0).getMsgId()).isEqualTo(sent.getMsgId());
    assertThat(dead.get(0).getReconsumeTimes()).isEqualTo(3);
    assertThat(dead.get(0).getProperties())
        .containsEntry("RETRY_TOPIC", topic.name())
        .containsKey("ORIGIN_MESSAGE_ID");
  }

  @Test
  void retryHoldsUpNothingAndReachesNoOtherGroup() throws Exception {
    Topic topic = sandbox.newTopic(1);
    Deliveries deliveries =
        Deliveries.failing(
            message -> text(message).equals("flaky") && message.getReconsumeTimes() == 0);
    sandbox.newMember(sandbox.uniqueName(), topic, deliveries::listenConcurrently);
    Member bystander = sandbox.newMember(sandbox.uniqueName(), topic);

    sandbox.send(topic, List.of("flaky", "sound"));

    assertThat(deliveries.await(3))
        .extracting(Delivery::text)
        .containsExactly("flaky", "sound", "flaky");
    sandbox.send(topic, List.of("last"));
    assertThat(bystander.inbox().await(List.of("last"))).containsExactly("flaky", "sound", "last");
  }

  @Test
  void negativeDelayLevelSkipsTheRetries() throws Exception {
    Topic topic = sandbox.newTopic(1);
    String group = sandbox.uniqueName();
    MessageListenerConcurrently giveUp =
        (batch, context) -> {
          context.setDelayLevelWhenNextConsume(-1);
          return ConsumeConcurrentlyStatus.RECONSUME_LATER;
        };
    sandbox.newMember(group, topic, consumer -> consumer.registerMessageListener(giveUp));

    sandbox.send(topic, List.of("hopeless"));

    assertThat(sandbox.awaitDeadLetters(group))
        .extracting(Messages::text, MessageExt::getReconsumeTimes)
        .containsExactly(tuple("hopeless", 1));
  }

  @Test
  void orderlyFailureBlocksItsQueueUntilItIsDeadLettered() throws Exception {
    Topic topic = sandbox.newTopic(1);
    String group = sandbox.uniqueName();
    Deliveries deliveries = Deliveries.failing(message -> text(message).equals("poison"));
    sandbox.send(topic, List.of("poison", "next"));

    sandbox.newMember(
        group,
        topic,
        consumer -> {
          deliveries.listenOrderly(consumer);
          consumer.setMaxReconsumeTimes(2);
        });

    assertThat(texts(sandbox.awaitDeadLetters(group))).containsExactly("poison");
    assertThat(deliveries.await(4))
        .extracting(Delivery::text)
        .containsExactly("poison", "poison", "poison", "next");
  }
}
