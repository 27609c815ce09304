package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.bodies;
import static keel.interop.grpc.fixture.Messages.grouped;
import static keel.interop.grpc.fixture.Messages.message;
import static keel.interop.grpc.fixture.Messages.text;
import static keel.interop.grpc.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import apache.rocketmq.v2.Code;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import keel.interop.grpc.fixture.Inbox;
import keel.interop.grpc.fixture.Receiver;
import keel.interop.grpc.fixture.Sandbox;
import keel.interop.grpc.fixture.Waiting;
import keel.interop.grpc.fixture.Wire;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.SendReceipt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Failed messages come again, then go to the group's dead-letter topic. */
class RetryTest {
  private static final Duration BACK_OFF = Duration.ofMillis(200);

  @RegisterExtension
  final Sandbox sandbox =
      Sandbox.with(
          """
      [topics.jobs]
      queues = 1
      message_type = "mixed"

      [groups.workers]
      max_retries = 2

      [groups.ordered]
      fifo = true
      max_retries = 2
      """);

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{'customizedRetryPolicy': {'next': [700, 2100]}}",
        "{'type': 'EXPONENTIAL', 'exponentialRetryPolicy': {'initial': 700, 'multiplier': 3}}"
      })
  void pushConsumerBacksOffAsItsGroupsPolicySays(String policy) throws Exception {
    String group = "{'groupName': 'workers', 'groupRetryPolicy': %s}".formatted(policy);
    assertThat(sandbox.askBroker(200, Map.of(), group.replace('\'', '"')).getCode()).isZero();
    sandbox.clients().producer("jobs").send(message("jobs", "poison").build());

    Inbox inbox =
        sandbox.clients().pushConsumer("workers", "jobs", FilterExpression.SUB_ALL, view -> false);

    deadLetterOf("workers");
    List<Inbox.Delivery> tries = inbox.deliveries();
    assertThat(Duration.ofNanos(tries.get(2).nanoTime() - tries.get(1).nanoTime()))
        .isGreaterThan(Duration.ofSeconds(2));
  }

  @Test
  void pushConsumerRetriesAfterTheBackOffThenDeadLetters() throws Exception {
    SendReceipt receipt =
        sandbox
            .clients()
            .producer("jobs")
            .send(message("jobs", "poison").setTag("t").setKeys("k").addProperty("p", "v").build());

    Inbox inbox =
        sandbox.clients().pushConsumer("workers", "jobs", FilterExpression.SUB_ALL, view -> false);

    MessageView dead = deadLetterOf("workers");
    assertThat(dead.getMessageId()).isEqualTo(receipt.getMessageId());
    assertThat(text(dead)).isEqualTo("poison");
    assertThat(dead.getTag()).contains("t");
    assertThat(dead.getKeys()).containsExactly("k");
    assertThat(dead.getProperties()).containsEntry("p", "v");
    List<Inbox.Delivery> tries = inbox.deliveries();
    assertThat(tries).extracting(Inbox.Delivery::attempt).containsExactly(1, 2, 3);
    assertThat(tries)
        .extracting(Inbox.Delivery::id)
        .containsOnly(receipt.getMessageId().toString());
    assertThat(Duration.ofNanos(tries.get(2).nanoTime() - tries.get(0).nanoTime()))
        .isGreaterThanOrEqualTo(BACK_OFF.multipliedBy(2));
  }

  @ParameterizedTest
  @ValueSource(strings = {"workers", "ordered"})
  void redriveReachesThatGroupAloneWithAFreshCount(String group) throws Exception {
    Producer producer = sandbox.clients().producer("jobs");
    Inbox bystander = sandbox.clients().pushConsumer("bystanders", "jobs");
    Inbox inbox =
        sandbox.clients().pushConsumer(group, "jobs", FilterExpression.SUB_ALL, view -> false);
    producer.send(grouped("jobs", "a1"));
    deadLetterOf(group);

    assertThat(sandbox.keel("dlq", "redrive", group)).contains("redrove 1 dead letter");

    Waiting.eventually(() -> assertThat(sandbox.keel("dlq", "list", group)).contains("a1"));
    assertThat(inbox.deliveries())
        .extracting(Inbox.Delivery::attempt)
        .containsExactly(1, 2, 3, 1, 2, 3);
    assertThat(bystander.await("a1")).hasSize(1);
  }

  @Test
  void groupWithDefaultSettingsGetsSeventeenAttempts() throws Exception {
    sandbox.clients().producer("jobs").send(message("jobs", "poison").build());

    Inbox inbox =
        sandbox.clients().pushConsumer("defaults", "jobs", FilterExpression.SUB_ALL, view -> false);

    deadLetterOf("defaults");
    assertThat(inbox.deliveries()).hasSize(17);
  }

  @Test
  void fifoPushConsumerDeadLettersBeforeItsMessageGroupMovesOn() throws Exception {
    Producer producer = sandbox.clients().producer("jobs");
    SendReceipt receipt = producer.send(grouped("jobs", "a1"));

    Inbox inbox =
        sandbox
            .clients()
            .pushConsumer(
                "ordered", "jobs", FilterExpression.SUB_ALL, view -> !text(view).equals("a1"));
    // Sent only now, so that the broker must hold it back, and not the client.
    inbox.await("a1");
    producer.send(grouped("jobs", "a2"));

    assertThat(inbox.await("a2")).containsExactly("a1", "a1", "a1", "a2");
    MessageView dead = deadLetterOf("ordered");
    assertThat(dead.getMessageId()).isEqualTo(receipt.getMessageId());
    assertThat(text(dead)).isEqualTo("a1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"workers", "ordered"})
  void brokerDeadLettersWhatASimpleConsumerNeverAcks(String group) throws Exception {
    Producer producer = sandbox.clients().producer("jobs");
    SendReceipt receipt = producer.send(grouped("jobs", "a1"));
    Receiver receiver = sandbox.clients().receiver(group, "jobs");

    for (int attempt = 1; attempt <= 3; attempt++) {
      MessageView view = receiver.takeOne();
      assertThat(view.getDeliveryAttempt()).isEqualTo(attempt);
      receiver.consumer().changeInvisibleDuration(view, Duration.ZERO);
    }
    producer.send(grouped("jobs", "a2"));

    assertThat(bodies(receiver.drainUntil("a2"))).containsExactly("a2");
    assertThat(deadLetterOf(group).getMessageId()).isEqualTo(receipt.getMessageId());
  }

  private MessageView deadLetterOf(String group) throws Exception {
    String topic = "%DLQ%" + group;
    // The topic is made on demand, and a consumer cannot start without it.
    Wire wire = sandbox.wire();
    eventually(() -> assertThat(wire.route(topic).getStatus().getCode()).isEqualTo(Code.OK));
    Receiver receiver = sandbox.clients().receiver("inspectors", topic);
    MessageView view = receiver.takeOne();
    receiver.consumer().ack(view);
    return view;
  }
}
