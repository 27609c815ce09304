package keel.interop.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static keel.interop.spring.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import keel.interop.spring.fixture.Application;
import keel.interop.spring.fixture.Inbox;
import keel.interop.spring.fixture.Topics;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.apache.rocketmq.spring.support.RocketMQHeaders;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.messaging.support.MessageBuilder;

@SpringBootTest(
    classes = {Application.class, SendTest.Listener.class},
    properties = "rocketmq.producer.group=send-producer")
class SendTest {
  private static final String TOPIC = "send";

  @RocketMQMessageListener(topic = TOPIC, consumerGroup = TOPIC)
  static class Listener extends Inbox<MessageExt> implements RocketMQListener<MessageExt> {
    @Override
    public void onMessage(MessageExt message) {
      add(message);
    }
  }

  @Autowired RocketMQTemplate template;
  @Autowired Listener listener;

  @BeforeAll
  static void createTopics() throws Exception {
    Topics.create(4, TOPIC);
  }

  @Test
  void syncSendKeepsEveryField() {
    SendResult result =
        template.syncSend(
            TOPIC + ":greeting",
            MessageBuilder.withPayload("héllo")
                .setHeader(RocketMQHeaders.KEYS, "first second")
                .setHeader("colour", "grün")
                .build());

    assertThat(result.getSendStatus()).isEqualTo(SendStatus.SEND_OK);
    MessageExt message = awaitBody("héllo");
    assertThat(message.getMsgId()).isEqualTo(result.getMsgId());
    assertThat(message.getQueueId()).isEqualTo(result.getMessageQueue().getQueueId());
    assertThat(message.getQueueOffset()).isEqualTo(result.getQueueOffset());
    assertThat(message.getTags()).isEqualTo("greeting");
    assertThat(message.getKeys()).isEqualTo("first second");
    assertThat(message.getUserProperty("colour")).isEqualTo("grün");
  }

  @Test
  void asyncSendIsAcknowledged() throws Exception {
    CompletableFuture<SendResult> result = new CompletableFuture<>();

    template.asyncSend(
        TOPIC,
        "async",
        new SendCallback() {
          @Override
          public void onSuccess(SendResult acknowledged) {
            result.complete(acknowledged);
          }

          @Override
          public void onException(Throwable failure) {
            result.completeExceptionally(failure);
          }
        });

    assertThat(result.get().getSendStatus()).isEqualTo(SendStatus.SEND_OK);
    assertThat(awaitBody("async").getMsgId()).isEqualTo(result.get().getMsgId());
  }

  @Test
  void oneWaySendArrives() {
    template.sendOneWay(TOPIC, "one-way");

    assertThat(awaitBody("one-way").getTopic()).isEqualTo(TOPIC);
  }

  @Test
  void batchTakesConsecutiveOffsets() {
    List<String> bodies = List.of("a", "b", "c");

    SendResult result =
        template.syncSend(
            TOPIC, bodies.stream().map(body -> MessageBuilder.withPayload(body).build()).toList());

    long first = result.getQueueOffset();
    assertThat(bodies.stream().map(this::awaitBody))
        .extracting(MessageExt::getQueueOffset)
        .containsExactly(first, first + 1, first + 2);
  }

  private MessageExt awaitBody(String body) {
    eventually(() -> assertThat(withBody(body)).as("messages that say %s", body).hasSize(1));
    return withBody(body).findFirst().orElseThrow();
  }

  private Stream<MessageExt> withBody(String body) {
    return listener.arrived().stream()
        .filter(message -> new String(message.getBody(), UTF_8).equals(body));
  }
}
