package keel.interop.cluster;

import static keel.interop.cluster.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import java.util.Collection;
import java.util.Map;
import keel.interop.cluster.fixture.Client;
import keel.interop.cluster.fixture.Cluster;
import keel.interop.cluster.fixture.Node;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Apache's Remoting client, which is told only the address of a proxy. */
class ProxyPortTest {
  private static final String TABLES = "[replication.standalone]\n[topics.orders]\nqueues = 2";

  @RegisterExtension final Cluster cluster = new Cluster();

  @Test
  void oneAddressReachesEveryBrokerAndOutlivesOne() throws Exception {
    String names = cluster.keelNameServer().address("nameserver");
    Node first = cluster.keelBroker("a", names, TABLES);
    cluster.keelBroker("b", names, TABLES);
    String proxy = cluster.keelProxy(names).address("proxy");
    Client client = cluster.client(proxy);

    client.assertSpreadOver("orders", "a", "b");
    assertThat(client.route("orders").values()).containsOnly(Map.of(0L, proxy));

    Collection<String> received = client.consume("auditors", "orders");
    eventually(() -> assertThat(received).hasSize(20));
    first.kill();
    eventually(
        () -> assertThatCode(() -> client.send("orders", "late")).doesNotThrowAnyException());
    eventually(() -> assertThat(received).contains("late"));
  }
}
