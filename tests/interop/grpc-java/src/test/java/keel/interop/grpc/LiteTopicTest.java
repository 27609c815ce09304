package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.bodies;
import static keel.interop.grpc.fixture.Messages.lite;
import static keel.interop.grpc.fixture.Waiting.eventually;
import static org.apache.rocketmq.client.apis.consumer.ConsumeResult.FAILURE;
import static org.apache.rocketmq.client.apis.consumer.ConsumeResult.SUCCESS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import apache.rocketmq.v2.Code;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import keel.interop.grpc.fixture.Inbox;
import keel.interop.grpc.fixture.Receiver;
import keel.interop.grpc.fixture.Sandbox;
import keel.interop.grpc.fixture.Wire;
import org.apache.rocketmq.client.apis.consumer.ConsumeResultSuspend;
import org.apache.rocketmq.client.apis.consumer.LitePushConsumer;
import org.apache.rocketmq.client.apis.consumer.LiteSimpleConsumer;
import org.apache.rocketmq.client.apis.consumer.OffsetOption;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Many small ordered topics inside one parent. */
class LiteTopicTest {
  @RegisterExtension
  final Sandbox sandbox =
      Sandbox.with(
          """
          [topics.chats]
          message_type = "lite"

          [groups.exclusive]
          lite_parent = "chats"
          lite_model = "exclusive"

          [groups.everything]
          lite_parent = "chats"
          lite_model = "wildcard"

          [groups.strict]
          lite_parent = "chats"
          max_retries = 1

          [groups.ordinary]
          """);

  @Test
  void pushConsumerGetsItsLiteTopicsInOrderInAGroupThatItCreates() throws Exception {
    Inbox inbox = new Inbox();
    LitePushConsumer consumer =
        sandbox.clients().litePushConsumer("new", "chats", inbox, view -> SUCCESS);
    List<String> sent = new ArrayList<>();
    for (int i = 0; i < 40; i++) {
      sent.add("a" + i);
    }
    send("z0");
    send(sent.toArray(String[]::new));

    consumer.subscribeLite("a");

    assertThat(inbox.await("a39")).isEqualTo(sent);
    consumer.unsubscribeLite("a");
    consumer.subscribeLite("b");
    send("a40", "b0");
    assertThat(inbox.await("b0")).doesNotContain("a40", "z0");
  }

  @Test
  void simpleConsumerHoldsALiteTopicUntilItAcknowledges() throws Exception {
    LiteSimpleConsumer consumer = sandbox.clients().liteSimpleConsumer("new", "chats");
    consumer.subscribeLite("a");
    consumer.subscribeLite("b");
    send("a0", "a1");
    MessageView held = consumer.receive(1, Receiver.LONG).get(0);
    assertThat(held.getLiteTopic()).contains("a");
    assertThat(held.getProperties()).isEmpty();

    send("b0");
    assertThat(bodies(consumer.receive(32, Receiver.LONG))).containsExactly("b0");
    consumer.changeInvisibleDuration(held, Duration.ofMillis(100));
    List<MessageView> again = consumer.receive(32, Receiver.LONG);
    assertThat(bodies(again)).containsExactly("a0", "a1");
    assertThat(again.get(0).getDeliveryAttempt()).isEqualTo(2);

    consumer.unsubscribeLite("a");
    consumer.subscribeLite("a", OffsetOption.ofOffset(1));
    assertThat(bodies(consumer.receive(32, Receiver.LONG))).containsExactly("a1");
  }

  @Test
  void newSubscriberTakesALiteTopicFromTheOldOneInAnExclusiveGroup() throws Exception {
    Inbox first = new Inbox();
    Inbox second = new Inbox();
    LitePushConsumer old =
        sandbox.clients().litePushConsumer("exclusive", "chats", first, view -> SUCCESS);
    old.subscribeLite("a");
    old.subscribeLite("b");

    sandbox
        .clients()
        .litePushConsumer("exclusive", "chats", second, view -> SUCCESS)
        .subscribeLite("a");

    eventually(() -> assertThat(old.getLiteTopicSet()).containsExactly("b"));
    send("a0", "b0");
    assertThat(second.await("a0")).containsExactly("a0");
    assertThat(first.await("b0")).containsExactly("b0");
  }

  @Test
  void wildcardGroupGetsEverything() throws Exception {
    Inbox inbox = new Inbox();
    send("a0", "b0");
    sandbox.clients().litePushConsumer("everything", "chats", inbox, view -> SUCCESS);
    send("c0");

    assertThat(inbox.await("a0", "b0", "c0")).hasSize(3);
  }

  @Test
  void failedMessageIsDeadLetteredAndCanBeRedriven() throws Exception {
    Inbox inbox = new Inbox();
    AtomicInteger failures = new AtomicInteger(2);
    sandbox
        .clients()
        .litePushConsumer(
            "strict", "chats", inbox, view -> failures.getAndDecrement() > 0 ? FAILURE : SUCCESS)
        .subscribeLite("a");
    send("a0", "a1");
    assertThat(inbox.await("a1")).containsExactly("a0", "a0", "a1");

    sandbox.keel("dlq", "redrive", "strict");

    eventually(() -> assertThat(inbox.await("a0")).containsExactly("a0", "a0", "a1", "a0"));
  }

  @Test
  void suspendingUsesUpNoRetries() throws Exception {
    Inbox inbox = new Inbox();
    AtomicInteger pauses = new AtomicInteger(4);
    sandbox
        .clients()
        .litePushConsumer(
            "strict",
            "chats",
            inbox,
            view ->
                pauses.getAndDecrement() > 0
                    ? ConsumeResultSuspend.of(Duration.ofMillis(100))
                    : SUCCESS)
        .subscribeLite("a");
    send("a0");

    eventually(
        () ->
            assertThat(inbox.deliveries())
                .extracting(Inbox.Delivery::attempt)
                .containsExactly(1, 2, 2, 2, 2));
  }

  @Test
  void consumersOfTheWrongKindAndBadNamesAreRefused() {
    // The client puts the reason into its log alone.
    assertThatThrownBy(() -> sandbox.clients().liteSimpleConsumer("ordinary", "chats"))
        .hasMessageContaining("has FAILED");
    assertThatThrownBy(() -> sandbox.clients().receiver("strict", "chats"))
        .hasMessageContaining("has FAILED");
    assertThat(
            sandbox
                .wire()
                .send("chats", Wire.properties().setLiteTopic("a b"), new byte[1])
                .getCode())
        .isEqualTo(Code.ILLEGAL_LITE_TOPIC);
  }

  private void send(String... bodies) throws Exception {
    Producer producer = sandbox.clients().producer("chats");
    for (String body : bodies) {
      producer.send(lite("chats", body));
    }
  }
}
