package keel.interop.cluster;

import static keel.interop.cluster.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import keel.interop.cluster.fixture.Client;
import keel.interop.cluster.fixture.Cluster;
import keel.interop.cluster.fixture.Node;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Keel's brokers on Apache's name server. */
class ApacheNameServerTest {
  private static final String REPLICATED = "[replication.master_slave]\nmode = 'async'\n";

  @RegisterExtension final Cluster cluster = new Cluster();

  @ParameterizedTest
  @ValueSource(strings = {"5", "4.9"})
  void brokersJoinShareATopicAndLeave(String release) throws Exception {
    String names = cluster.apacheNameServer(release).address("nameserver");
    // More than one registration holds.
    String topics =
        IntStream.range(10_000, 15_100)
            .mapToObj(i -> "[topics.t" + i + "]\n")
            .collect(Collectors.joining());
    Node a = cluster.keelBroker("a", names, topics + "[replication.standalone]");
    Node b = cluster.keelBroker("b", names, REPLICATED + "id = 0\nlisten = '127.0.0.1:0'");
    Node slave =
        cluster.keelBroker(
            "b", names, REPLICATED + "id = 1\nmaster = '%s'".formatted(b.address("replication")));
    Client client = cluster.client(names);
    client.createTopic(a, "orders");
    client.createTopic(b, "orders");

    client.assertSpreadOver("orders", "a", "b");
    assertThat(client.queuesAssignedBy(a, "orders"))
        .extracting(MessageQueue::getBrokerName)
        .containsExactlyInAnyOrder("a", "a", "b", "b");
    eventually(() -> assertThat(client.route("t15099")).containsOnlyKeys("a"));
    assertThat(client.route("t10000")).containsOnlyKeys("a");

    Map<Long, String> both = Map.of(0L, b.address("remoting"), 1L, slave.address("remoting"));
    eventually(() -> assertThat(client.route("orders")).containsEntry("b", both));
    client.registerDeposedMaster("b", "127.0.0.1:1");
    // 5.x ignores it for its older epoch. 4.9 lists it, and the true master has to notice.
    if (release.equals("5")) {
      assertThat(client.route("orders")).containsEntry("b", both);
    }
    eventually(() -> assertThat(client.route("orders")).containsEntry("b", both));

    a.stop();
    b.kill();
    Map<Long, String> left = Map.of(1L, slave.address("remoting"));
    eventually(() -> assertThat(client.route("orders")).isEqualTo(Map.of("b", left)));
  }
}
