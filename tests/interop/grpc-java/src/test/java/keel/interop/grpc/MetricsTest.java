package keel.interop.grpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static keel.interop.grpc.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import keel.interop.grpc.fixture.Sandbox;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class MetricsTest {
  @RegisterExtension
  final Sandbox sandbox = Sandbox.with("[topics.orders]\n[transport.http]\nlisten = '127.0.0.1:0'");

  @Test
  void producerCountsAsAConnection() throws Exception {
    sandbox.clients().producer("orders");

    eventually(
        () ->
            assertThat(metrics())
                .containsPattern("rocketmq_producer_connections\\{[^}]*grpc[^}]*\\} 1"));
  }

  private String metrics() throws IOException {
    URI page = URI.create("http://" + sandbox.broker().addresses().get("http") + "/metrics");
    try (InputStream text = page.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
      return new String(text.readAllBytes(), UTF_8);
    }
  }
}
