package keel.interop.grpc;

import static keel.interop.grpc.fixture.Cluster.STANDALONE;
import static keel.interop.grpc.fixture.Cluster.WITH_GRPC;
import static keel.interop.grpc.fixture.Messages.bodies;
import static keel.interop.grpc.fixture.Messages.grouped;
import static keel.interop.grpc.fixture.Messages.message;
import static keel.interop.grpc.fixture.Messages.text;
import static keel.interop.grpc.fixture.Refusals.assertRefused;
import static keel.interop.grpc.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import apache.rocketmq.v2.Code;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import keel.interop.grpc.fixture.Broker;
import keel.interop.grpc.fixture.Clients;
import keel.interop.grpc.fixture.Cluster;
import keel.interop.grpc.fixture.Inbox;
import keel.interop.grpc.fixture.Receiver;
import keel.interop.grpc.fixture.Wire;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.SendReceipt;
import org.apache.rocketmq.client.apis.producer.Transaction;
import org.apache.rocketmq.client.apis.producer.TransactionResolution;
import org.apache.rocketmq.client.java.message.MessageViewImpl;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A proxy in front of two broker groups, of which only the first serves gRPC itself. */
class ClusterTest {
  @RegisterExtension
  final Cluster cluster =
      new Cluster(
          """
          [topics.orders]
          queues = 2
          message_type = "mixed"

          [groups.ordered]
          fifo = true
          max_retries = 1
          """);

  private Broker east;
  private Broker proxy;
  private Clients clients;

  @BeforeEach
  void start() throws Exception {
    east = cluster.broker("east", STANDALONE + WITH_GRPC);
    cluster.broker("west", STANDALONE);
    proxy = cluster.proxy("auto_create_topics=true");
    cluster.awaitRoute(east, "orders", "east", "west");
    cluster.awaitRoute(proxy, "orders", "east", "west");
    clients = cluster.clientsOf(proxy);
  }

  @Test
  void messagesSpreadOverBothGroupsAndEachConsumerGetsThemAll() throws Exception {
    Inbox inbox = clients.pushConsumer("pushed", "orders");
    String[] sent = sendNumbered(clients.producer("orders"), "orders", 20);

    List<MessageView> received = clients.receiver("simple", "orders").drainUntil(sent);

    assertThat(bodies(received)).containsExactlyInAnyOrder(sent);
    assertThat(received).extracting(ClusterTest::brokerOf).containsOnly("east", "west");
    assertThat(inbox.await(sent)).containsExactlyInAnyOrder(sent);
  }

  @Test
  void simpleConsumerFindsAMessageWhicheverGroupItsReceiveNames() throws Exception {
    Producer producer = clients.producer("orders");
    Receiver receiver = clients.receiver("simple", "orders");

    // They all go to one queue, while the consumer goes round all four.
    for (String body : List.of("a1", "a2", "a3", "a4")) {
      producer.send(grouped("orders", body));
      assertThat(bodies(receiver.consumer().receive(1, Receiver.LONG))).containsExactly(body);
    }
  }

  @Test
  void messageGroupKeepsOneQueueAndItsOrderThroughAnyAccessPoint() throws Exception {
    List<Producer> producers =
        List.of(clients.producer("orders"), cluster.clientsOf(east).producer("orders"));
    List<String> sent = new ArrayList<>();
    for (int i = 0; i < 6; i++) {
      for (String group : "a b c d e f g h".split(" ")) {
        producers.get(i % 2).send(grouped("orders", group + i));
        sent.add(group + i);
      }
    }

    List<MessageView> received =
        clients.receiver("ordered", "orders").drainUntil(sent.toArray(String[]::new));

    assertThat(byMessageGroup(bodies(received))).isEqualTo(byMessageGroup(sent));
    assertThat(received).extracting(ClusterTest::brokerOf).containsOnly("east", "west");
    assertThat(received.stream().map(view -> view.getMessageGroup() + queueOf(view)).distinct())
        .hasSize(8);
  }

  @Test
  void brokerServesTheOtherGroupsQueuesToo() throws Exception {
    Clients direct = cluster.clientsOf(east);
    String[] sent = sendNumbered(direct.producer("orders"), "orders", 6);
    Receiver receiver = direct.receiver("simple", "orders");
    List<MessageView> held = IntStream.range(0, 6).mapToObj(i -> receiver.takeOne()).toList();
    assertThat(held).extracting(ClusterTest::brokerOf).containsOnly("east", "west");

    for (MessageView view : held) {
      receiver.consumer().changeInvisibleDuration(view, Duration.ZERO);
    }

    assertThat(receiver.drainUntil(sent))
        .extracting(MessageView::getDeliveryAttempt)
        .containsOnly(2);
    assertThat(direct.pushConsumer("pushed", "orders").await(sent)).hasSize(6);
  }

  @Test
  void transactionsEndInTheirOwnGroupAndBothGroupsCheckTheirOrphans() throws Exception {
    Set<String> orphans = ConcurrentHashMap.newKeySet();
    Producer producer =
        clients.producer(
            "orders",
            view ->
                orphans.contains(text(view))
                    ? TransactionResolution.COMMIT
                    : TransactionResolution.UNKNOWN);
    Receiver receiver = clients.receiver("simple", "orders");

    for (int i = 0; i < 4; i++) {
      begin(producer, "rolled back").rollback();
    }
    for (int i = 0; i < 4; i++) {
      begin(producer, "c" + i).commit();
    }
    List<MessageView> committed = receiver.drainUntil("c0", "c1", "c2", "c3");
    for (int i = 0; i < 4; i++) {
      orphans.addAll(List.of("o" + i, "rolled back"));
      begin(producer, "o" + i);
    }
    List<MessageView> checked = receiver.drainUntil("o0", "o1", "o2", "o3");

    assertThat(List.of(committed, checked))
        .allSatisfy(
            views ->
                assertThat(views)
                    .hasSize(4)
                    .extracting(ClusterTest::brokerOf)
                    .containsOnly("east", "west"));
  }

  @Test
  void recallHandleLeadsToItsGroup() throws Exception {
    Producer producer = clients.producer("orders");
    List<SendReceipt> receipts = new ArrayList<>();
    long due = System.currentTimeMillis() + 3_600_000;
    for (int i = 0; i < 4; i++) {
      receipts.add(producer.send(message("orders", "late").setDeliveryTimestamp(due).build()));
    }
    Producer elsewhere = cluster.clientsOf(east).producer("orders");

    for (SendReceipt receipt : receipts) {
      assertThat(elsewhere.recallMessage("orders", receipt.getRecallHandle()).getMessageId())
          .isEqualTo(receipt.getMessageId());
      assertRefused(
          Code.INTERNAL_SERVER_ERROR,
          () -> producer.recallMessage("orders", receipt.getRecallHandle()));
    }
  }

  @Test
  void eachGroupKeepsItsOwnDeadLetters() throws Exception {
    Producer producer = clients.producer("orders");
    String[] sent = "a b c d e f g h".split(" ");
    for (String body : sent) {
      producer.send(grouped("orders", body));
    }

    clients.pushConsumer("ordered", "orders", FilterExpression.SUB_ALL, view -> false);

    cluster.awaitRoute(east, "%DLQ%ordered", "east", "west");
    assertThat(bodies(cluster.clientsOf(east).receiver("simple", "%DLQ%ordered").drainUntil(sent)))
        .containsExactlyInAnyOrder(sent);
  }

  @Test
  void newTopicIsCreatedOnEveryGroup() throws Exception {
    String[] sent = sendNumbered(clients.producer("fresh"), "fresh", 6);

    assertThat(cluster.wireTo(proxy).route("fresh").getMessageQueuesList()).hasSize(16);
    assertThat(clients.receiver("simple", "fresh").drainUntil(sent))
        .extracting(ClusterTest::brokerOf)
        .containsOnly("east", "west");
  }

  @Test
  void messagesOfAPushConsumerThatLeavesComeBackFromBothGroups() throws Exception {
    String[] sent = sendNumbered(clients.producer("orders"), "orders", 4);
    Wire wire = cluster.wireTo(proxy);
    List<String> held = new ArrayList<>();
    eventually(
        () -> {
          wire.receive("pushed", "orders").forEach(one -> held.add(one.getBody().toStringUtf8()));
          assertThat(held).containsExactlyInAnyOrder(sent);
        });

    assertThat(wire.leave().getCode()).isEqualTo(Code.OK);

    // Left alone, the leases would outlast the test's patience.
    assertThat(clients.receiver("pushed", "orders").drainUntil(sent)).hasSize(4);
  }

  static String[] sendNumbered(Producer producer, String topic, int count) throws Exception {
    String[] sent = IntStream.range(0, count).mapToObj(Integer::toString).toArray(String[]::new);
    for (String body : sent) {
      producer.send(message(topic, body).build());
    }
    return sent;
  }

  /** A receipt handle ends in the name of its broker group. */
  static String brokerOf(MessageView view) {
    String handle = ((MessageViewImpl) view).getReceiptHandle();
    return handle.substring(handle.lastIndexOf(' ') + 1);
  }

  static Transaction begin(Producer producer, String body) throws Exception {
    Transaction transaction = producer.beginTransaction();
    producer.send(message("orders", body).build(), transaction);
    return transaction;
  }

  /** And it starts with the queue id. */
  private static String queueOf(MessageView view) {
    return brokerOf(view) + ((MessageViewImpl) view).getReceiptHandle().split(" ")[0];
  }

  private static Map<Character, List<String>> byMessageGroup(List<String> texts) {
    return texts.stream().collect(Collectors.groupingBy(body -> body.charAt(0)));
  }
}
