package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.message;
import static keel.interop.grpc.fixture.Messages.noise;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import apache.rocketmq.v2.Code;
import apache.rocketmq.v2.MessageType;
import apache.rocketmq.v2.SystemProperties;
import java.util.List;
import java.util.Map;
import keel.interop.grpc.fixture.Sandbox;
import keel.interop.grpc.fixture.Wire;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.shaded.com.google.protobuf.Timestamp;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A topic takes only messages of its own type. */
class TopicTypeTest {
  private static final List<MessageType> TYPES =
      List.of(MessageType.NORMAL, MessageType.FIFO, MessageType.DELAY, MessageType.TRANSACTION);

  @RegisterExtension
  final Sandbox sandbox =
      Sandbox.with(
          """
      [topics]
      untyped = { queues = 1 }
      normal = { queues = 1, message_type = "normal" }
      fifo = { queues = 1, message_type = "fifo" }
      delay = { queues = 1, message_type = "delay" }
      transaction = { queues = 1, message_type = "transaction" }
      mixed = { queues = 1, message_type = "mixed" }
      """);

  @Test
  void brokerAcceptsWhatItsRoutesAnnounceAndNoMore() {
    Wire wire = sandbox.wire();
    Map.of(
            "untyped", List.of(MessageType.NORMAL),
            "normal", List.of(MessageType.NORMAL),
            "fifo", List.of(MessageType.FIFO),
            "delay", List.of(MessageType.DELAY),
            "transaction", List.of(MessageType.TRANSACTION),
            "mixed", TYPES)
        .forEach(
            (topic, accepted) -> {
              assertThat(wire.route(topic).getMessageQueues(0).getAcceptMessageTypesList())
                  .as("the route of %s", topic)
                  .containsExactlyInAnyOrderElementsOf(accepted);
              for (MessageType type : TYPES) {
                assertThat(wire.send(topic, propertiesOf(type), noise(1)).getCode())
                    .as("a %s message to %s", type, topic)
                    .isEqualTo(
                        accepted.contains(type)
                            ? Code.OK
                            : Code.MESSAGE_PROPERTY_CONFLICT_WITH_TYPE);
              }
            });
  }

  @Test
  void producerIsToldToCheckTypesItself() throws Exception {
    Producer producer = sandbox.clients().producer("fifo");

    assertThatThrownBy(() -> producer.send(message("fifo", "no group").build()))
        .hasStackTraceContaining("not match with topic accept message types");
  }

  private static SystemProperties.Builder propertiesOf(MessageType type) {
    SystemProperties.Builder properties = Wire.properties().setMessageType(type);
    return switch (type) {
      case FIFO -> properties.setMessageGroup("a");
      case DELAY ->
          properties.setDeliveryTimestamp(
              Timestamp.newBuilder().setSeconds(System.currentTimeMillis() / 1000 + 60));
      default -> properties;
    };
  }
}
