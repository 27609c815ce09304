package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.message;
import static keel.interop.grpc.fixture.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import apache.rocketmq.v2.Code;
import java.time.Duration;
import keel.interop.grpc.fixture.Sandbox;
import org.apache.rocketmq.client.apis.message.Message;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A setting raises the limit of 24 hours on delays. */
class LongDelayTest {
  @RegisterExtension
  final Sandbox sandbox =
      Sandbox.with("[topics.reminders]\nmessage_type = 'delay'").withGrpc("max_delay = '7d'");

  @Test
  void delayMayBeAsLongAsTheSetting() throws Exception {
    Producer producer = sandbox.clients().producer("reminders");

    assertThat(producer.send(dueInDays(6)).getRecallHandle()).isNotEmpty();
    assertRefused(Code.ILLEGAL_DELIVERY_TIME, () -> producer.send(dueInDays(8)));
  }

  private static Message dueInDays(int days) {
    long due = System.currentTimeMillis() + Duration.ofDays(days).toMillis();
    return message("reminders", "x").setDeliveryTimestamp(due).build();
  }
}
