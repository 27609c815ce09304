package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.message;
import static keel.interop.grpc.fixture.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import apache.rocketmq.v2.Code;
import java.util.List;
import keel.interop.grpc.fixture.Clients;
import keel.interop.grpc.fixture.Sandbox;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.java.impl.producer.SendReceiptImpl;
import org.apache.rocketmq.client.java.route.Endpoints;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The port, and the routes that it gives out. */
class ConnectionTest {
  @RegisterExtension final Sandbox sandbox = Sandbox.with("[topics.events]\nqueues = 4");

  @Test
  void onePortServesTlsAndPlaintext() throws Exception {
    ClientConfiguration defaults =
        ClientConfiguration.newBuilder().setEndpoints(sandbox.broker().endpoint()).build();
    assertThat(defaults.isSslEnabled()).isTrue();
    Clients tls = sandbox.clients(defaults);
    Clients plain =
        sandbox.clients(
            ClientConfiguration.newBuilder()
                .setEndpoints(sandbox.broker().endpoint())
                .enableSsl(false)
                .build());

    tls.producer("events").send(message("events", "over TLS").build());
    plain.producer("events").send(message("events", "in the clear").build());

    assertThat(tls.receiver("tls", "events").drainUntil("over TLS", "in the clear")).hasSize(2);
    assertThat(plain.receiver("plain", "events").drainUntil("over TLS", "in the clear")).hasSize(2);
  }

  @Test
  void routeEchoesTheDialledHost() throws Exception {
    for (String host : List.of("localhost", "127.0.0.1")) {
      String dialled = host + ":" + sandbox.broker().port();
      Producer producer =
          sandbox
              .clients(ClientConfiguration.newBuilder().setEndpoints(dialled).build())
              .producer("events");

      SendReceiptImpl receipt = (SendReceiptImpl) producer.send(message("events", host).build());

      assertThat(receipt.getEndpoints()).isEqualTo(new Endpoints(dialled));
    }
  }

  @Test
  void unknownTopicIsNotCreated() throws Exception {
    Producer producer = sandbox.clients().producer("events");

    assertRefused(Code.TOPIC_NOT_FOUND, () -> producer.send(message("unknown", "lost").build()));

    assertThat(sandbox.wire().route("unknown").getStatus().getCode())
        .isEqualTo(Code.TOPIC_NOT_FOUND);
  }

  @Test
  void missingTopicIsReportedWithTheCommandThatCreatesIt() throws Exception {
    String command = "keel topic create 'fresh' --message-type mixed";
    assertThatThrownBy(() -> sandbox.clients().producer("fresh")).hasStackTraceContaining(command);
    assertThat(sandbox.broker().log()).contains(command);

    sandbox.keel("topic", "create", "fresh", "--message-type", "mixed");

    sandbox.clients().producer("fresh").send(message("fresh", "first").build());
  }
}
