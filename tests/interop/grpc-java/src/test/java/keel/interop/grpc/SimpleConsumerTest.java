package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.bodies;
import static keel.interop.grpc.fixture.Messages.message;
import static keel.interop.grpc.fixture.Messages.text;
import static keel.interop.grpc.fixture.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import apache.rocketmq.v2.Code;
import java.time.Duration;
import java.util.List;
import keel.interop.grpc.fixture.Clients;
import keel.interop.grpc.fixture.Receiver;
import keel.interop.grpc.fixture.Sandbox;
import org.apache.rocketmq.client.apis.consumer.SimpleConsumer;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.java.message.MessageViewImpl;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Long polls, acks and invisible time. */
class SimpleConsumerTest {
  @RegisterExtension final Sandbox sandbox = Sandbox.with("[topics.jobs]\nqueues = 4");

  @Test
  void emptyPollLastsItsWholeWait() throws Exception {
    SimpleConsumer consumer = sandbox.clients().receiver("workers", "jobs").consumer();
    long start = System.nanoTime();

    assertThat(consumer.receive(1, Receiver.LONG)).isEmpty();

    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThanOrEqualTo(Clients.AWAIT);
  }

  @Test
  void waitingPollGetsAMessageThatBecomesVisible() throws Exception {
    sandbox.clients().producer("jobs").send(message("jobs", "job").build());
    Receiver receiver = sandbox.clients().receiver("workers", "jobs");
    receiver.consumer().changeInvisibleDuration(receiver.takeOne(), Duration.ofSeconds(1));

    assertThat(bodies(receiver.consumer().receive(1, Receiver.LONG))).containsExactly("job");
  }

  @Test
  void onlyAMessageNeitherAckedNorExtendedComesBack() throws Exception {
    Producer producer = sandbox.clients().producer("jobs");
    for (String body : List.of("one", "two", "three")) {
      producer.send(message("jobs", body).build());
    }
    Receiver receiver = sandbox.clients().receiver("workers", "jobs");
    receiver.consumer().ack(receiver.takeOne(Receiver.SHORTEST));
    MessageView extended = receiver.takeOne(Receiver.SHORTEST);
    receiver.consumer().changeInvisibleDuration(extended, Receiver.LONG);
    long start = System.currentTimeMillis();
    // Taken last, so the other two would be back no later than this one.
    MessageView abandoned = receiver.takeOne(Receiver.SHORTEST);

    List<MessageView> again = receiver.drainUntil(text(abandoned));

    assertThat(System.currentTimeMillis() - start)
        .isGreaterThanOrEqualTo(Receiver.SHORTEST.toMillis());
    assertThat(again)
        .extracting(MessageView::getMessageId, MessageView::getDeliveryAttempt)
        .containsExactly(tuple(abandoned.getMessageId(), 2));
    receiver.consumer().ack(extended);
  }

  @Test
  void expiredHandleIsRefused() throws Exception {
    sandbox.clients().producer("jobs").send(message("jobs", "job").build());
    Receiver receiver = sandbox.clients().receiver("workers", "jobs");
    MessageView first = receiver.takeOne();
    receiver.consumer().changeInvisibleDuration(first, Duration.ZERO);
    MessageView second = receiver.takeOne();

    assertRefused(Code.INVALID_RECEIPT_HANDLE, () -> receiver.consumer().ack(first));
    assertThatThrownBy(() -> receiver.consumer().ack(first))
        .hasStackTraceContaining("INVALID_RECEIPT_HANDLE");
    assertRefused(
        Code.INVALID_RECEIPT_HANDLE,
        () -> receiver.consumer().changeInvisibleDuration(first, Receiver.LONG));
    receiver.consumer().ack(second);
  }

  @Test
  void changeOfInvisibleTimeSupersedesTheHandle() throws Exception {
    sandbox.clients().producer("jobs").send(message("jobs", "job").build());
    Receiver receiver = sandbox.clients().receiver("workers", "jobs");
    MessageViewImpl view = (MessageViewImpl) receiver.takeOne();
    String old = view.getReceiptHandle();
    receiver.consumer().changeInvisibleDuration(view, Duration.ofMinutes(1));
    String current = view.getReceiptHandle();

    view.setReceiptHandle(old);
    assertRefused(Code.INVALID_RECEIPT_HANDLE, () -> receiver.consumer().ack(view));
    view.setReceiptHandle(current);
    receiver.consumer().ack(view);
  }

  @Test
  void invisibleTimeHasBounds() throws Exception {
    SimpleConsumer consumer = sandbox.clients().receiver("workers", "jobs").consumer();

    assertRefused(Code.ILLEGAL_INVISIBLE_TIME, () -> consumer.receive(1, Duration.ofSeconds(9)));
    assertRefused(Code.ILLEGAL_INVISIBLE_TIME, () -> consumer.receive(1, Duration.ofHours(13)));
    assertThatThrownBy(() -> consumer.receive(1, Duration.ofSeconds(9)))
        .hasStackTraceContaining("the invisibleTime is too small");
    assertThatThrownBy(() -> consumer.receive(1, Duration.ofHours(13)))
        .hasStackTraceContaining("the invisibleTime is too large");
  }
}
