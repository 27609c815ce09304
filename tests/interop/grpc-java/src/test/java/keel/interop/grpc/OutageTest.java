package keel.interop.grpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static keel.interop.grpc.ClusterTest.begin;
import static keel.interop.grpc.ClusterTest.sendNumbered;
import static keel.interop.grpc.fixture.Cluster.STANDALONE;
import static keel.interop.grpc.fixture.Cluster.WITH_GRPC;
import static keel.interop.grpc.fixture.Messages.bodies;
import static keel.interop.grpc.fixture.Messages.grouped;
import static keel.interop.grpc.fixture.Messages.message;
import static keel.interop.grpc.fixture.Messages.text;
import static keel.interop.grpc.fixture.Waiting.eventually;
import static keel.interop.grpc.fixture.Waiting.retry;
import static org.assertj.core.api.Assertions.assertThat;

import apache.rocketmq.v2.Code;
import apache.rocketmq.v2.Status;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import keel.interop.grpc.fixture.Broker;
import keel.interop.grpc.fixture.Clients;
import keel.interop.grpc.fixture.Cluster;
import keel.interop.grpc.fixture.Inbox;
import keel.interop.grpc.fixture.Receiver;
import keel.interop.grpc.fixture.Wire;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.SendReceipt;
import org.apache.rocketmq.client.apis.producer.Transaction;
import org.apache.rocketmq.client.apis.producer.TransactionResolution;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Forwarded calls while brokers die, freeze and change roles. */
class OutageTest {
  @RegisterExtension
  final Cluster cluster =
      new Cluster(
          """
          [topics.orders]
          queues = 1
          message_type = "mixed"

          [groups.ordered]
          fifo = true
          """);

  @Test
  void clientsCarryOnWithoutADeadGroupAndGetItsMessagesWhenItIsBack() throws Exception {
    cluster.broker("east", STANDALONE);
    Broker west = cluster.broker("west", STANDALONE);
    Broker proxy = cluster.proxy();
    cluster.awaitRoute(proxy, "orders", "east", "west");
    Clients clients = cluster.clientsOf(proxy);
    Producer producer = clients.producer("orders");
    Receiver receiver = clients.receiver("simple", "orders");
    String[] sent = sendNumbered(producer, "orders", 6);

    west.kill();
    for (String body : List.of("x", "y", "z")) {
      producer.send(message("orders", body).build());
    }
    List<String> missing = new ArrayList<>(List.of(sent));
    missing.removeAll(bodies(receiver.drainUntil("x", "y", "z")));
    assertThat(missing).isNotEmpty();

    west.start(); // On another port.
    assertThat(receiver.drainUntil(missing.toArray(String[]::new)))
        .extracting(ClusterTest::brokerOf)
        .containsOnly("west");
  }

  @Test
  void groupThatHasLostTheTopicLeavesTheOthersUsable() throws Exception {
    Broker east = cluster.broker("east", STANDALONE + "[topics.lost]\n");
    cluster.broker("west", STANDALONE + "[topics.lost]\n");
    cluster.awaitRoute(cluster.proxy(), "lost", "east", "west");

    // The group never leaves the name server, which so keeps its topics.
    east.signal("STOP");
    cluster.broker("east", STANDALONE + "[topics.fresh]\n");
    Broker proxy = cluster.proxy();
    cluster.awaitRoute(proxy, "fresh", "east");
    east.kill();
    cluster.awaitRoute(proxy, "lost", "west");
  }

  @Test
  void frozenBrokerIsNamedInTheErrorAndUsedAgainOnceItThaws() throws Exception {
    Broker east = cluster.broker("east", STANDALONE);
    Broker proxy = cluster.proxy("broker_timeout=500ms");
    Wire wire = cluster.wireTo(proxy);
    eventually(() -> assertThat(send(wire).getCode()).isEqualTo(Code.OK));

    east.signal("STOP");
    Status refusal = send(wire);
    east.signal("CONT");

    assertThat(refusal.getCode()).isEqualTo(Code.INTERNAL_SERVER_ERROR);
    assertThat(refusal.getMessage())
        .contains("\"east\" at " + east.addresses().get("remoting"), "silent for 500 ms");
    eventually(() -> assertThat(send(wire).getCode()).isEqualTo(Code.OK));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void sendThatTheSlaveDoesNotConfirmIsNoSuccess(boolean forwarded) throws Exception {
    String replication = "[replication.master_slave]\nmode = 'sync'\n";
    Broker master =
        cluster.broker("east", WITH_GRPC + replication + "id = 0\nlisten = '127.0.0.1:0'\n");
    String address = master.addresses().get("replication");
    Broker slave = cluster.broker("east", replication + "id = 1\nmaster = '" + address + "'\n");
    Wire wire = cluster.wireTo(forwarded ? cluster.proxy("broker_timeout=20s") : master);
    eventually(() -> assertThat(send(wire).getCode()).isEqualTo(Code.OK));

    slave.signal("STOP");
    Status refusal = send(wire);
    slave.signal("CONT");

    assertThat(refusal.getCode()).isEqualTo(Code.SLAVE_PERSISTENCE_TIMEOUT);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void recallThatTheSlaveDoesNotConfirmIsNoSuccess(boolean forwarded) throws Exception {
    String replication = "[replication.master_slave]\nmode = 'sync'\n";
    Broker master =
        cluster.broker("east", WITH_GRPC + replication + "id = 0\nlisten = '127.0.0.1:0'\n");
    String address = master.addresses().get("replication");
    Broker slave = cluster.broker("east", replication + "id = 1\nmaster = '" + address + "'\n");
    Broker accessPoint = forwarded ? cluster.proxy("broker_timeout=20s") : master;
    Wire wire = cluster.wireTo(accessPoint);
    eventually(() -> assertThat(send(wire).getCode()).isEqualTo(Code.OK));
    long due = System.currentTimeMillis() + 3_600_000;
    SendReceipt late =
        cluster
            .clientsOf(accessPoint)
            .producer("orders")
            .send(message("orders", "late").setDeliveryTimestamp(due).build());

    slave.signal("STOP");
    Status refusal = wire.recall("orders", late.getRecallHandle());
    slave.signal("CONT");

    assertThat(refusal.getCode()).isEqualTo(Code.SLAVE_PERSISTENCE_TIMEOUT);
  }

  @Test
  void followerForwardsAndHandlesOutliveAFailover() throws Exception {
    String replica =
        WITH_GRPC
            + "[replication.failover]\nlisten = '127.0.0.1:0'\netcd = ['%s']\n"
                .formatted(cluster.etcd());
    List<Broker> nodes =
        List.of(
            cluster.broker("east", replica + "id = 1\n"),
            cluster.broker("east", replica + "id = 2\n"),
            cluster.broker("east", replica + "id = 3\n"));
    Wire wire = cluster.wireTo(cluster.proxy());
    eventually(() -> assertThat(send(wire).getCode()).isEqualTo(Code.OK));
    String leading = wire.receive("probe", "orders").get(0).getSystemProperties().getStoreHost();
    Broker leader =
        nodes.stream().filter(node -> node.addresses().containsValue(leading)).findAny().get();
    Broker follower = nodes.get((nodes.indexOf(leader) + 1) % 3);
    cluster.awaitRoute(follower, "orders", "east");
    Clients clients = cluster.clientsOf(follower);

    AtomicBoolean failedOver = new AtomicBoolean();
    Producer producer =
        clients.producer(
            "orders",
            view ->
                failedOver.get() && text(view).equals("orphan")
                    ? TransactionResolution.COMMIT
                    : TransactionResolution.UNKNOWN);
    Receiver receiver = clients.receiver("ordered", "orders");
    receiver.drainUntil("probe");
    Inbox inbox = clients.pushConsumer("pushed", "orders");
    producer.send(grouped("orders", "a1"));
    MessageView held = receiver.takeOne();
    Transaction open = begin(producer, "decided");
    begin(producer, "orphan");
    long due = System.currentTimeMillis() + 3_600_000;
    SendReceipt late = producer.send(message("orders", "late").setDeliveryTimestamp(due).build());

    leader.kill();
    failedOver.set(true);

    retry(() -> producer.send(grouped("orders", "a2")));
    open.commit();
    assertThat(producer.recallMessage("orders", late.getRecallHandle()).getMessageId())
        .isEqualTo(late.getMessageId());
    receiver.consumer().ack(held);
    assertThat(bodies(receiver.drainUntil("a2", "decided", "orphan"))).doesNotContain("a1");
    inbox.await("a1", "a2", "decided", "orphan");
  }

  private static Status send(Wire wire) {
    return wire.send("orders", Wire.properties(), "probe".getBytes(UTF_8));
  }
}
