package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.message;
import static keel.interop.grpc.fixture.Messages.noise;
import static keel.interop.grpc.fixture.Messages.text;
import static keel.interop.grpc.fixture.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import apache.rocketmq.v2.Code;
import apache.rocketmq.v2.Status;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.stream.IntStream;
import keel.interop.grpc.fixture.Sandbox;
import keel.interop.grpc.fixture.Wire;
import org.apache.rocketmq.client.apis.message.MessageBuilder;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.SendReceipt;
import org.apache.rocketmq.client.java.message.MessageViewImpl;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Normal messages, and the limits on them. */
class SendTest {
  private static final int MAX_BODY = 4 << 20;

  @RegisterExtension
  final Sandbox sandbox =
      Sandbox.with(
          """
      [topics.events]
      queues = 4
      message_type = "mixed"
      """);

  @Test
  void everyFieldArrives() throws Exception {
    long before = System.currentTimeMillis();
    SendReceipt receipt =
        sandbox
            .clients()
            .producer("events")
            .send(
                message("events", "héllo")
                    .setTag("greeting")
                    .setKeys("k1", "k2")
                    .addProperty("city", "杭州")
                    .addProperty("formula", "a=b c")
                    .build());

    MessageView view = sandbox.clients().receiver("readers", "events").takeOne();

    assertThat(view.getMessageId()).isEqualTo(receipt.getMessageId());
    assertThat(view.getTopic()).isEqualTo("events");
    assertThat(text(view)).isEqualTo("héllo");
    assertThat(view.getTag()).contains("greeting");
    assertThat(view.getKeys()).containsExactlyInAnyOrder("k1", "k2");
    assertThat(view.getProperties()).isEqualTo(Map.of("city", "杭州", "formula", "a=b c"));
    assertThat(view.getBornHost()).isNotBlank();
    assertThat(view.getBornTimestamp()).isBetween(before, System.currentTimeMillis());
    assertThat(view.getDeliveryAttempt()).isEqualTo(1);
  }

  @Test
  void unsetFieldsStayUnset() throws Exception {
    sandbox.clients().producer("events").send(message("events", "bare").build());

    MessageView view = sandbox.clients().receiver("readers", "events").takeOne();

    assertThat(view.getTag()).isEmpty();
    assertThat(view.getKeys()).isEmpty();
    assertThat(view.getProperties()).isEmpty();
    assertThat(view.getMessageGroup()).isEmpty();
    assertThat(view.getDeliveryTimestamp()).isEmpty();
  }

  @Test
  void largestBodyArrivesWhole() throws Exception {
    byte[] body = noise(MAX_BODY);
    sandbox.clients().producer("events").send(message("events", body).build());

    MessageView view = sandbox.clients().receiver("readers", "events").takeOne();

    assertThat(view.getBody().mismatch(ByteBuffer.wrap(body))).as("first difference").isEqualTo(-1);
    assertThat(((MessageViewImpl) view).isCorrupted()).as("digest mismatch").isFalse();
  }

  @Test
  void bodyMustBeNeitherEmptyNorTooLarge() {
    Wire wire = sandbox.wire();

    assertThat(wire.send("events", Wire.properties(), new byte[0]).getCode())
        .isEqualTo(Code.MESSAGE_BODY_EMPTY);
    assertThat(wire.send("events", Wire.properties(), new byte[MAX_BODY + 1]).getCode())
        .isEqualTo(Code.MESSAGE_BODY_TOO_LARGE);
  }

  @Test
  void faultyFieldsAreRefusedWithTheirOwnCodes() throws Exception {
    Producer producer = sandbox.clients().producer("events");
    MessageBuilder crowded = message("events", "x");
    IntStream.range(0, 129).forEach(i -> crowded.addProperty("p" + i, "v"));
    long tooLate = System.currentTimeMillis() + Duration.ofHours(25).toMillis();

    assertRefused(Code.MESSAGE_PROPERTIES_TOO_LARGE, () -> producer.send(crowded.build()));
    assertRefused(
        Code.ILLEGAL_MESSAGE_PROPERTY_KEY,
        () -> producer.send(message("events", "x").addProperty("UNIQ_KEY", "mine").build()));
    assertRefused(
        Code.ILLEGAL_MESSAGE_TAG,
        () -> producer.send(message("events", "x").setTag("a\tb").build()));
    assertRefused(
        Code.ILLEGAL_MESSAGE_KEY,
        () -> producer.send(message("events", "x").setKeys("a\tb").build()));
    assertRefused(
        Code.ILLEGAL_MESSAGE_GROUP,
        () -> producer.send(message("events", "x").setMessageGroup("g".repeat(64)).build()));
    assertRefused(
        Code.ILLEGAL_DELIVERY_TIME,
        () -> producer.send(message("events", "x").setDeliveryTimestamp(tooLate).build()));
  }

  @Test
  void keysWithSpacesAndEmptyPropertiesComeBackAsTheyWereSent() {
    Wire wire = sandbox.wire();
    Map<String, String> properties = Map.of("empty", "", "full", "x");

    Status sent =
        wire.send(
            "events", Wire.properties().addKeys("New York").addKeys("Rome"), properties, noise(1));

    assertThat(sent.getCode()).isEqualTo(Code.OK);
    apache.rocketmq.v2.Message received = wire.receive("readers", "events").get(0);
    assertThat(received.getSystemProperties().getKeysList()).containsExactly("New York", "Rome");
    assertThat(received.getUserPropertiesMap()).isEqualTo(properties);
  }
}
