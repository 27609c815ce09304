package keel.interop.cluster;

import static keel.interop.cluster.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import keel.interop.cluster.fixture.Client;
import keel.interop.cluster.fixture.Cluster;
import keel.interop.cluster.fixture.Node;
import org.apache.rocketmq.client.producer.SendStatus;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** One producer and one push consumer, which are never restarted, while their master changes. */
class FailoverTest {
  private static final String REPLICA =
      """
      [topics.orders]
      queues = 2
      [replication.failover]
      id = %d
      listen = "127.0.0.1:0"
      etcd = ["%s"]
      """;

  @RegisterExtension final Cluster cluster = new Cluster();

  private final Map<String, Node> replicas = new HashMap<>();
  private final List<String> acknowledged = new ArrayList<>();
  private String names;
  private String etcd;
  private Client client;

  @Test
  void theClientCarriesOnAfterAKillAndAfterAPlannedStop() throws Exception {
    names = cluster.keelNameServer().address("nameserver");
    etcd = cluster.etcd();
    client = cluster.client(names);
    for (int id = 1; id <= 3; id++) {
      startReplica(id);
    }
    sendSome();
    Collection<String> received = client.consume("readers", "orders");
    eventually(() -> assertThat(received).containsAll(acknowledged));

    master().kill();
    sendSome();
    eventually(() -> assertThat(received).containsAll(acknowledged));

    startReplica(4);
    eventually(() -> assertThat(client.route("orders").get("a")).hasSize(3));
    master().stop();
    sendSome();
    eventually(() -> assertThat(received).containsAll(acknowledged));

    Collection<String> replayed = client.consume("auditors", "orders");
    eventually(() -> assertThat(replayed).containsAll(acknowledged));
  }

  private void startReplica(int id) throws Exception {
    Node node = cluster.keelBroker("a", names, REPLICA.formatted(id, etcd));
    replicas.put(node.address("remoting"), node);
  }

  private Node master() throws Exception {
    return replicas.get(client.route("orders").get("a").get(0L));
  }

  /** Repeats each send until it succeeds, as an application would. */
  private void sendSome() {
    for (int i = 0; i < 50; i++) {
      String text = "message " + acknowledged.size();
      eventually(() -> assertThatCode(() -> send(text)).doesNotThrowAnyException());
      acknowledged.add(text);
    }
  }

  private void send(String text) throws Exception {
    assertThat(client.send("orders", text).getSendStatus()).isEqualTo(SendStatus.SEND_OK);
  }
}
