package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.bodies;
import static keel.interop.grpc.fixture.Messages.message;
import static keel.interop.grpc.fixture.Messages.text;
import static org.assertj.core.api.Assertions.assertThat;

import keel.interop.grpc.fixture.Receiver;
import keel.interop.grpc.fixture.Sandbox;
import org.apache.rocketmq.client.apis.message.Message;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.SendReceipt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Messages with a delivery time, and their recall. */
class DelayTest {
  @RegisterExtension
  final Sandbox sandbox =
      Sandbox.with(
          """
      [topics.reminders]
      queues = 1
      message_type = "delay"
      """);

  @Test
  void messageIsNeverEarly() throws Exception {
    Producer producer = sandbox.clients().producer("reminders");
    Receiver receiver = sandbox.clients().receiver("readers", "reminders");
    // Late in its second, where rounding down would show most.
    long due = (System.currentTimeMillis() / 1000 + 2) * 1000 + 950;
    SendReceipt receipt = producer.send(dueAt(due, "wake up"));

    MessageView view = receiver.takeOne();

    assertThat(System.currentTimeMillis()).isGreaterThanOrEqualTo(due);
    assertThat(view.getMessageId()).isEqualTo(receipt.getMessageId());
    assertThat(view.getTopic()).isEqualTo("reminders");
    assertThat(view.getDeliveryTimestamp()).contains(due);
  }

  @Test
  void pastTimeDeliversAtOnceAndCannotBeRecalled() throws Exception {
    SendReceipt receipt =
        sandbox
            .clients()
            .producer("reminders")
            .send(dueAt(System.currentTimeMillis() - 60_000, "overdue"));

    assertThat(receipt.getRecallHandle()).isEmpty();
    assertThat(text(sandbox.clients().receiver("readers", "reminders").takeOne()))
        .isEqualTo("overdue");
  }

  @Test
  void recalledMessageNeverArrives() throws Exception {
    Producer producer = sandbox.clients().producer("reminders");
    long due = System.currentTimeMillis() + 5000;
    SendReceipt receipt = producer.send(dueAt(due, "recalled"));
    producer.send(dueAt(due + 100, "kept"));

    assertThat(producer.recallMessage("reminders", receipt.getRecallHandle()).getMessageId())
        .isEqualTo(receipt.getMessageId());

    assertThat(bodies(sandbox.clients().receiver("readers", "reminders").drainUntil("kept")))
        .containsExactly("kept");
  }

  private static Message dueAt(long time, String body) {
    return message("reminders", body).setDeliveryTimestamp(time).build();
  }
}
