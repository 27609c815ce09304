package keel.interop.grpc;

import static keel.interop.grpc.fixture.Cluster.STANDALONE;
import static keel.interop.grpc.fixture.Messages.bodies;
import static keel.interop.grpc.fixture.Messages.lite;
import static keel.interop.grpc.fixture.Waiting.eventually;
import static keel.interop.grpc.fixture.Waiting.retry;
import static org.apache.rocketmq.client.apis.consumer.ConsumeResult.SUCCESS;
import static org.assertj.core.api.Assertions.assertThat;

import apache.rocketmq.v2.Code;
import java.util.ArrayList;
import java.util.List;
import keel.interop.grpc.fixture.Broker;
import keel.interop.grpc.fixture.Clients;
import keel.interop.grpc.fixture.Cluster;
import keel.interop.grpc.fixture.Inbox;
import keel.interop.grpc.fixture.Receiver;
import keel.interop.grpc.fixture.Wire;
import org.apache.rocketmq.client.apis.consumer.LitePushConsumer;
import org.apache.rocketmq.client.apis.consumer.LiteSimpleConsumer;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Lite topics behind a proxy, over several broker groups and across a failover. */
class LiteClusterTest {
  @RegisterExtension
  final Cluster cluster = new Cluster("[topics.probes]\n[topics.chats]\nmessage_type = 'lite'\n");

  @Test
  void subscriberGetsLiteTopicsFromEveryBrokerGroup() throws Exception {
    cluster.broker("east", STANDALONE);
    cluster.broker("west", STANDALONE);
    Broker proxy = cluster.proxy();
    cluster.awaitRoute(proxy, "chats", "east", "west");
    Clients clients = cluster.clientsOf(proxy);
    Producer producer = clients.producer("chats");
    Inbox inbox = new Inbox();
    LitePushConsumer consumer =
        clients.litePushConsumer("readers", "chats", inbox, view -> SUCCESS);

    String[] names = "abcdefghijkl".split("");
    for (String name : names) {
      consumer.subscribeLite(name);
      producer.send(lite("chats", name));
    }

    assertThat(inbox.await(names)).hasSize(names.length);
  }

  @Test
  void subscriptionsLocksAndHandlesOutliveAFailover() throws Exception {
    String replica =
        "[replication.failover]\nlisten = '127.0.0.1:0'\netcd = ['%s']\n".formatted(cluster.etcd());
    List<Broker> nodes = new ArrayList<>();
    for (int id = 1; id <= 3; id++) {
      nodes.add(cluster.broker("east", replica + "id = " + id + "\n"));
    }
    Broker proxy = cluster.proxy();
    Wire wire = cluster.wireTo(proxy);
    eventually(
        () ->
            assertThat(wire.send("probes", Wire.properties(), new byte[1]).getCode())
                .isEqualTo(Code.OK));
    String leading = wire.receive("probe", "probes").get(0).getSystemProperties().getStoreHost();
    Clients clients = cluster.clientsOf(proxy);
    Producer producer = clients.producer("chats");
    Inbox pushed = new Inbox();
    clients.litePushConsumer("pushed", "chats", pushed, view -> SUCCESS).subscribeLite("b");
    LiteSimpleConsumer consumer = clients.liteSimpleConsumer("simple", "chats");
    consumer.subscribeLite("a");
    consumer.subscribeLite("b");
    producer.send(lite("chats", "a0"));
    MessageView held = consumer.receive(1, Receiver.LONG).get(0);
    // Its commit takes the lease along.
    producer.send(lite("chats", "a1"));

    nodes.stream().filter(node -> node.addresses().containsValue(leading)).findAny().get().kill();

    retry(() -> producer.send(lite("chats", "b0")));
    retry(() -> assertThat(bodies(consumer.receive(32, Receiver.LONG))).containsOnly("b0"));
    consumer.ack(held);
    assertThat(bodies(consumer.receive(32, Receiver.LONG))).containsExactly("a1");
    pushed.await("b0");
  }
}
