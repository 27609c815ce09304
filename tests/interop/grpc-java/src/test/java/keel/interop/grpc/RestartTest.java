package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.message;
import static keel.interop.grpc.fixture.Messages.text;
import static keel.interop.grpc.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import keel.interop.grpc.fixture.Inbox;
import keel.interop.grpc.fixture.Loop;
import keel.interop.grpc.fixture.Receiver;
import keel.interop.grpc.fixture.Sandbox;
import keel.interop.grpc.fixture.Waiting;
import org.apache.rocketmq.client.apis.consumer.SimpleConsumer;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.SendReceipt;
import org.apache.rocketmq.client.apis.producer.TransactionResolution;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The broker is killed and started again; the same clients carry on and nothing is lost. */
class RestartTest {
  @RegisterExtension
  final Sandbox sandbox =
      Sandbox.durable(
          """
      [topics.events]
      queues = 4
      message_type = "mixed"
      """);

  @Test
  void everyAcknowledgedSendIsReceived() throws Exception {
    Producer producer = sandbox.clients().producer("events");
    SimpleConsumer consumer = sandbox.clients().receiver("readers", "events").consumer();
    Set<String> acknowledged = ConcurrentHashMap.newKeySet();
    Set<String> received = ConcurrentHashMap.newKeySet();
    AtomicInteger next = new AtomicInteger();

    Loop receiving =
        new Loop(
            () -> {
              for (MessageView view : consumer.receive(32, Receiver.SHORTEST)) {
                received.add(text(view));
                consumer.ack(view);
              }
            });
    try (receiving) {
      Loop sending =
          new Loop(
              () -> {
                String body = Integer.toString(next.getAndIncrement());
                producer.send(message("events", body).build());
                acknowledged.add(body);
              });
      try (sending) {
        eventually(() -> assertThat(received).hasSizeGreaterThan(50));
        sandbox.broker().kill();
        int beforeRestart = acknowledged.size();
        sandbox.broker().start();
        eventually(() -> assertThat(acknowledged).hasSizeGreaterThan(beforeRestart + 50));
      }

      eventually(
          () -> assertThat(acknowledged).filteredOn(body -> !received.contains(body)).isEmpty());
    }
  }

  @Test
  void unackedMessageComesBack() throws Exception {
    SendReceipt receipt =
        sandbox.clients().producer("events").send(message("events", "held").build());
    Receiver receiver = sandbox.clients().receiver("readers", "events");
    receiver.takeOne(Receiver.SHORTEST);

    sandbox.broker().kill();
    sandbox.broker().start();

    Waiting.retry(
        () ->
            assertThat(receiver.consumer().receive(1, Receiver.LONG))
                .extracting(MessageView::getMessageId)
                .containsExactly(receipt.getMessageId()));
  }

  @Test
  void pushConsumerGetsWhatWasPendingAtTheKill() throws Exception {
    AtomicBoolean restarted = new AtomicBoolean();
    Producer producer =
        sandbox
            .clients()
            .producer(
                "events",
                view ->
                    restarted.get() ? TransactionResolution.COMMIT : TransactionResolution.UNKNOWN);
    Inbox inbox = sandbox.clients().pushConsumer("readers", "events");
    producer.send(message("events", "before").build());
    inbox.await("before");
    producer.send(message("events", "orphan").build(), producer.beginTransaction());
    producer.send(
        message("events", "delayed")
            .setDeliveryTimestamp(System.currentTimeMillis() + 4000)
            .build());

    sandbox.broker().kill();
    restarted.set(true);
    sandbox.broker().start();
    Waiting.retry(() -> producer.send(message("events", "after").build()));

    assertThat(inbox.await("after", "delayed", "orphan"))
        .containsOnly("before", "after", "delayed", "orphan");
  }
}
