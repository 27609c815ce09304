package keel.interop.cluster;

import static keel.interop.cluster.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import keel.interop.cluster.fixture.Client;
import keel.interop.cluster.fixture.Cluster;
import keel.interop.cluster.fixture.Node;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Apache's broker beside Keel's, on Keel's name server. */
class ApacheBrokerTest {
  @RegisterExtension final Cluster cluster = new Cluster();

  // 5.5.0 compresses without saying so in the header, which its own name server cannot read either.
  @ParameterizedTest
  @CsvSource({
    "5, compressedRegister=false",
    "5, enableSingleTopicRegister=true",
    "4.9, compressedRegister=false",
    "4.9, compressedRegister=true",
  })
  void aTopicSpreadsOverBothKindsOfBroker(String release, String setting) throws Exception {
    String names = cluster.keelNameServer().address("nameserver");
    Node apache = cluster.apacheBroker(release, "apache", names, setting);
    Node keel = cluster.keelBroker("keel", names);
    Client client = cluster.client(names);
    client.createTopic(apache, "orders");
    client.createTopic(keel, "orders");

    client.assertSpreadOver("orders", "apache", "keel");
    assertThat(client.queuesAssignedBy(keel, "orders"))
        .extracting(MessageQueue::getBrokerName)
        .containsExactlyInAnyOrder("apache", "apache", "keel", "keel");

    apache.kill();
    eventually(() -> assertThat(client.route("orders")).containsOnlyKeys("keel"));
  }
}
