package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.message;
import static keel.interop.grpc.fixture.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import apache.rocketmq.v2.Code;
import java.nio.file.Path;
import java.time.Duration;
import keel.interop.grpc.fixture.Broker;
import keel.interop.grpc.fixture.Clients;
import keel.interop.grpc.fixture.Sandbox;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.StaticSessionCredentialsProvider;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Interceptors, authenticators and a group's filter, as gRPC clients meet them. */
class PluginKindsTest {
  private static final Path SAMPLES = Broker.PROGRAM.getParent().resolveSibling("tests/samples");

  @RegisterExtension
  final Sandbox sandbox =
      Sandbox.guarded(
          """
          [authenticator.broken]
          library = '%s/authenticator_broken.so'
          """
              .formatted(SAMPLES),
          """
          [interceptor.slow]
          library = '%s/interceptor_slow.so'
          [topics.orders]
          [groups.europe]
          filter = "region = 'eu'"
          """
              .formatted(SAMPLES));

  @Test
  void interceptorSeesTheUserThatAnAuthenticatorFound() throws Exception {
    Clients alice = clientsOf("secret");
    alice.producer("orders").send(message("orders", "paid").build());

    assertThat(
            alice
                .receiver("billing", "orders")
                .consumer()
                .receive(1, Duration.ofSeconds(10))
                .get(0)
                .getProperties())
        .containsEntry("sender", "alice@127.0.0.1")
        .containsEntry("trail", "slow.");
    assertRefused(Code.UNAUTHORIZED, () -> clientsOf("guess").producer("orders"));
  }

  @Test
  void refusalsReachTheProducer() throws Exception {
    Producer producer = clientsOf("secret").producer("orders");

    assertThatThrownBy(() -> producer.send(message("orders", "bad").build()))
        .hasStackTraceContaining("it is bad");
    assertRefused(Code.TOO_MANY_REQUESTS, () -> producer.send(message("orders", "early").build()));
  }

  @Test
  void boundGroupGetsOnlyWhatItsFilterSelects() throws Exception {
    Clients alice = clientsOf("secret");
    Producer producer = alice.producer("orders");
    for (String region : new String[] {"us", "eu"}) {
      producer.send(message("orders", region).addProperty("region", region).build());
    }

    assertThat(alice.pushConsumer("europe", "orders").await("eu")).hasSize(1);
  }

  private Clients clientsOf(String secret) {
    return sandbox.clients(
        ClientConfiguration.newBuilder()
            .setEndpoints(sandbox.endpoint())
            .setCredentialProvider(new StaticSessionCredentialsProvider("alice", secret))
            .build());
  }
}
