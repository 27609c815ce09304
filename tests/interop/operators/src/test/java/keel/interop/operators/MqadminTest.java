package keel.interop.operators;

import static keel.interop.operators.Application.message;
import static keel.interop.operators.Server.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.rocketmq.client.impl.MQClientManager;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.tools.admin.DefaultMQAdminExt;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** "billing" is running, and has read the three messages of "orders". */
class MqadminTest {
  private static final DefaultMQProducer PRODUCER = new DefaultMQProducer("shop");
  private static final List<SendResult> SENT = new ArrayList<>();

  private static Server keel;
  private static String broker;
  private static Application billing;

  @BeforeAll
  static void start() throws Exception {
    int port = freePortWithVip();
    String ports = "listen = '127.0.0.1:%d'\nvip_listen = '127.0.0.1:%d'\n";
    String file =
        Server.configure("admin", ports.formatted(port, port - 2) + "[topics.orders]\nqueues = 1");
    keel = new Server(Server.KEEL, "serve", "-c", file);
    broker = keel.address("remoting");
    Application.connect(PRODUCER, keel);
    PRODUCER.start();
    for (String text : List.of("one", "two", "three")) {
      SENT.add(PRODUCER.send(message("orders", text)));
    }
    billing = new Application(keel, "billing", "orders", null);
    eventually(
        () ->
            assertThat(mqadmin("consumerProgress -g billing"))
                .containsPattern("orders broker-a 0 3 3 "));
  }

  @AfterAll
  static void stop() throws Exception {
    billing.consumer.shutdown();
    PRODUCER.shutdown();
    keel.stop();
  }

  private static int freePortWithVip() {
    InetAddress loopback = InetAddress.getLoopbackAddress();
    while (true) {
      int port = ThreadLocalRandom.current().nextInt(20_000, 32_000);
      try (var main = new ServerSocket(port, 1, loopback);
          var vip = new ServerSocket(main.getLocalPort() - 2, 1, loopback)) {
        return vip.getLocalPort() + 2;
      } catch (IOException taken) {
        continue;
      }
    }
  }

  private static String mqadmin(String line) {
    return Mqadmin.run(keel, line, null);
  }

  @Test
  void clusterAndBroker() {
    assertThat(mqadmin("clusterList"))
        .containsPattern("DefaultCluster broker-a 0 " + broker + " V5_3_3 \\d+\\.\\d+\\(0,0ms\\)")
        .doesNotContain("Exception");
    assertThat(mqadmin("clusterList -m")).containsPattern("broker-a 0 0 [1-9]\\d* [1-9]\\d*");
    assertThat(mqadmin("brokerStatus -b " + broker))
        .contains("brokerActive : true", "msgPutTotalYesterdayMorning : 0")
        .containsPattern("commitLogDiskRatio : 0\\.\\d+")
        .containsPattern("earliestMessageTimeStamp : \\d{13}");
  }

  @Test
  void brokerSettings() {
    String read = "getBrokerConfig -b " + broker;
    String update = "updateBrokerConfig -b " + broker;
    assertThat(mqadmin(read)).contains("brokerName = broker-a", "autoCreateTopicEnable = true");
    assertThat(mqadmin(update + " -k autoCreateTopicEnable -v false")).contains("success");
    assertThat(mqadmin(read)).contains("autoCreateTopicEnable = false");
    assertThat(mqadmin("topicList")).doesNotContain("TBW102");
    assertThat(mqadmin(update + " -k autoCreateTopicEnable -v true")).contains("success");
    assertThat(mqadmin("topicList")).contains("TBW102");
    assertThat(mqadmin(update + " -k rocketmqHome -v /tmp"))
        .contains("\"rocketmqHome\" cannot be changed");
  }

  @Test
  void topicsAreDescribed() {
    assertThat(mqadmin("topicList")).contains("orders\n", "%RETRY%billing\n");
    assertThat(mqadmin("topicList -c")).contains("DefaultCluster orders billing");
    assertThat(mqadmin("topicRoute -t orders")).contains(broker, "\"writeQueueNums\":1");
    assertThat(mqadmin("topicStatus -t orders")).containsPattern("broker-a 0 0 3 20\\d\\d-");
  }

  @Test
  void topicsAreCreatedChangedAndDeleted() {
    assertThat(mqadmin("updateTopic -c DefaultCluster -t parcels -r 3 -w 2 -o true"))
        .contains("success");
    assertThat(mqadmin("updateTopicPerm -c DefaultCluster -t parcels -p 4")).contains("success");
    assertThat(mqadmin("topicRoute -t parcels"))
        .contains("\"perm\":4", "\"readQueueNums\":3", "\"orderTopicConf\":\"broker-a:2\"");
    assertThat(mqadmin("deleteTopic -c DefaultCluster -t parcels")).contains("NameServer success");
    assertThat(mqadmin("topicList")).doesNotContain("parcels");
  }

  @Test
  void groupsAreCreatedAndDeleted() throws Exception {
    String[] describe = {"group", "describe", "audit", "--json", "-n", keel.address("nameserver")};
    assertThat(mqadmin("updateSubGroup -c DefaultCluster -g audit -r 3")).contains("success");
    assertThat(Server.keel(describe)).contains("\"max_retries\":3");
    assertThat(mqadmin("deleteSubGroup -c DefaultCluster -g audit"))
        .contains("success")
        .doesNotContain("Exception");
    assertThat(Server.keel(describe)).contains("does not exist");
  }

  @Test
  void brokerIsDrainedOnTheNameServerAndOnItself() {
    String route = "topicRoute -t orders";
    assertThat(mqadmin("wipeWritePerm -b broker-a")).containsPattern("OK, [1-9]");
    assertThat(mqadmin(route)).contains("\"perm\":4");
    assertThat(mqadmin("addWritePerm -b broker-a")).containsPattern("OK, [1-9]");
    assertThat(mqadmin(route)).contains("\"perm\":6");

    String update = "updateBrokerConfig -b " + broker + " -k brokerPermission -v ";
    assertThat(mqadmin(update + 4)).contains("success");
    assertThat(mqadmin(route)).contains("\"perm\":4");
    assertThat(mqadmin("getBrokerConfig -b " + broker)).contains("brokerPermission = 4");
    assertThat(mqadmin(update + 6)).contains("success");
    // The producer may have fetched a route meanwhile, and the other tests need it to send.
    eventually(() -> assertThat(PRODUCER.fetchPublishMessageQueues("orders")).isNotEmpty());
  }

  @Test
  void topicsAndGroupsAreCreatedFromLists() throws Exception {
    assumeTrue(Server.RELEASE.equals("5"), "4.9 has no such commands");
    Files.writeString(
        Path.of("topics.json"),
        """
        [{"topicName": "orders", "readQueueNums": 1, "writeQueueNums": 1},
         {"topicName": "listed", "readQueueNums": 3, "writeQueueNums": 3,
          "attributes": {"+message.type": "FIFO"}}]
        """);
    Files.writeString(
        Path.of("groups.json"), "[{\"groupName\": \"listers\", \"retryMaxTimes\": 5}]");

    assertThat(mqadmin("updateTopicList -c DefaultCluster -f topics.json")).contains("success");
    assertThat(mqadmin("updateSubGroupList -c DefaultCluster -f groups.json")).contains("success");

    assertThat(mqadmin("topicRoute -t listed")).contains("\"readQueueNums\":3");
    assertThat(mqadmin("exportMetadata -c DefaultCluster -f exported")).contains("success");
    assertThat(Files.readString(Path.of("exported/metadata.json")).replaceAll("\\s", ""))
        .contains("\"message.type\":\"FIFO\"", "\"retryMaxTimes\":5");
  }

  @Test
  void offsetsAreClonedToAnotherGroup() throws Exception {
    assertThat(mqadmin("cloneGroupOffset -s billing -d cloned -t orders")).contains("success");
    String described =
        Server.keel("group", "describe", "cloned", "--json", "-n", keel.address("nameserver"));
    mqadmin("deleteSubGroup -c DefaultCluster -g cloned");
    assertThat(described).contains("\"offset\":3");
  }

  @Test
  void consumeModeIsSet() {
    assumeTrue(Server.RELEASE.equals("5"), "4.9 has no such command");
    assertThat(mqadmin("setConsumeMode -c DefaultCluster -t orders -g poppers -m POP -q 2"))
        .contains("success", "mode[POP]");
  }

  @Test
  void progressAndRates() {
    assertThat(mqadmin("consumerProgress -g billing -s true"))
        .contains("orders broker-a 0 3 3 127.0.0.1 0")
        .containsPattern("Diff Total: 0");
    assertThat(mqadmin("consumerProgress"))
        .containsPattern("billing 1 V\\S+ PUSH CLUSTERING \\d+ 0");
    assertThat(mqadmin("statsAll -t orders"))
        .containsPattern("orders billing 0 [\\d.]+ [\\d.]+ 3 3");
  }

  @Test
  void connections() {
    String id = billing.consumer.buildMQClientId();
    assertThat(mqadmin("consumerConnection -g billing"))
        .contains(id, "JAVA", "ConsumeType: CONSUME_PASSIVELY", "MessageModel: CLUSTERING")
        .contains("ConsumeFromWhere: CONSUME_FROM_FIRST_OFFSET")
        .containsPattern("orders (SubExpression: )?\\*");
    assertThat(mqadmin("consumerStatus -g billing -i " + id))
        .containsPattern("orders broker-a 0 3");
    eventually(
        () ->
            assertThat(mqadmin("producerConnection -g shop -t orders"))
                .contains(PRODUCER.buildMQClientId()));
    assertThat(mqadmin("producer -b " + broker))
        .contains("producer group (shop) instance", PRODUCER.buildMQClientId());
  }

  @Test
  void offsetsAreResetForRunningAndStoppedGroups() throws Exception {
    mqadmin("updateTopic -c DefaultCluster -t refunds -r 1 -w 1");
    PRODUCER.send(message("refunds", "first"));
    Application running = new Application(keel, "clerks", "refunds", null);
    eventually(
        () ->
            assertThat(mqadmin("consumerProgress -g clerks")).contains("refunds broker-a 0 1 1 "));
    assertThat(mqadmin("resetOffsetByTime -g clerks -t refunds -s 0"))
        .containsPattern("broker-a 0 0");
    eventually(() -> assertThat(running.received).containsExactly("first", "first"));
    running.consumer.shutdown();

    PRODUCER.send(message("refunds", "second"));
    assertThat(mqadmin("skipAccumulatedMessage -g clerks -t refunds"))
        .containsPattern("broker-a 0 2");
    assertThat(mqadmin("consumerProgress -g clerks")).contains("refunds broker-a 0 2 2 ");
  }

  @Test
  @SuppressWarnings("deprecation") // Only this call makes a push consumer commit at once.
  void topicThatIsMadeAgainIsReadWholeAndShowsNoNegativeLag() throws Exception {
    String create = "updateTopic -c DefaultCluster -t invoices -r 1 -w 1";
    mqadmin(create);
    for (int i = 0; i < 10; i++) {
      PRODUCER.send(message("invoices", "old-" + i));
    }
    Application running = new Application(keel, "auditors", "invoices", null);
    String progress = "consumerProgress -g auditors";
    eventually(() -> assertThat(mqadmin(progress)).contains("invoices broker-a 0 10 10 "));

    running.consumer.suspend();
    mqadmin("deleteTopic -c DefaultCluster -t invoices");
    mqadmin(create);
    List<String> fresh = List.of("new-0", "new-1", "new-2", "new-3", "new-4");
    for (String text : fresh) {
      PRODUCER.send(message("invoices", text));
    }
    // This is the commit of the old offset, which the consumer also repeats by itself.
    running.consumer.getDefaultMQPushConsumerImpl().persistConsumerOffset();
    assertThat(mqadmin(progress)).contains("invoices broker-a 0 5 0 ", "Diff Total: 5");

    running.consumer.resume();
    eventually(() -> assertThat(running.received).containsAll(fresh));
    eventually(() -> assertThat(mqadmin(progress)).contains("Diff Total: 0"));
    running.consumer.shutdown();
  }

  @Test
  void messagesAreFoundTrackedAndRedelivered() {
    SendResult two = SENT.get(1);
    String topic = Server.RELEASE.equals("5") ? " -t orders" : "";
    assertThat(mqadmin("queryMsgById -i " + two.getOffsetMsgId() + topic))
        .contains(
            "Keys: [key-two]", "Queue Offset: 1", "consumerGroup=billing, trackType=CONSUMED");
    assertThat(mqadmin("queryMsgByKey -t orders -k key-two")).contains(two.getMsgId() + " 0 1");
    String byId = "queryMsgByUniqueKey -t orders -i " + two.getMsgId();
    assertThat(mqadmin(byId)).contains("Keys: [key-two]");
    assertThat(mqadmin(byId + " -g billing -d " + billing.consumer.buildMQClientId()))
        .contains("CR_SUCCESS");
    assertThat(billing.received).containsExactlyInAnyOrder("one", "two", "three", "two");
  }

  @Test
  void messagesAreSentAndPrinted() {
    mqadmin("updateTopic -c DefaultCluster -t notes -r 1 -w 1");
    assertThat(mqadmin("sendMessage -t notes -p hello -k greeting")).contains("broker-a 0 SEND_OK");
    assertThat(mqadmin("printMsg -t notes")).contains("KEYS=greeting", "BODY: hello");
  }

  @Test
  void theDashboardsRequestsAreAnsweredOnTheVipPort() throws Exception {
    DefaultMQAdminExt admin = new DefaultMQAdminExt();
    Application.connect(admin, keel);
    admin.setVipChannelEnabled(true);
    admin.start();
    try {
      Map<String, String> runtime = admin.fetchBrokerRuntimeStats(broker).getTable();
      assertThat(runtime.get("getTotalTps")).matches("[\\d.]+ [\\d.]+ [\\d.]+");
      assertThat(Long.parseLong(runtime.get("msgPutTotalTodayNow"))).isGreaterThanOrEqualTo(3);
      assertThat(admin.getBrokerConfig(broker))
          .containsEntry("brokerClusterName", "DefaultCluster");
      assertThat(
              admin
                  .viewBrokerStatsData(broker, "GROUP_GET_NUMS", "orders@billing")
                  .getStatsDay()
                  .getSum())
          .isEqualTo(3);

      assertThat(admin.getUserTopicConfig(broker, false, 3000).getTopicConfigTable())
          .containsKey("orders")
          .doesNotContainKeys("TBW102", "RMQ_SYS_TRACE_TOPIC");
      var api =
          MQClientManager.getInstance().getOrCreateMQClientInstance(admin).getMQClientAPIImpl();
      assertThat(api.getSystemTopicList(3000).getTopicList())
          .contains("DefaultCluster", "RMQ_SYS_TRACE_TOPIC")
          .doesNotContain("orders");
      assertThat(admin.fetchTopicsByCLuster("DefaultCluster").getTopicList()).contains("orders");
      assertThat(admin.examineTopicRouteInfo("DefaultCluster").getBrokerDatas()).hasSize(1);
      admin.createAndUpdateTopicConfig(broker, new TopicConfig("board", 2, 2, 6));
      assertThat(admin.examineTopicConfig(broker, "board").getReadQueueNums()).isEqualTo(2);
      assertThat(admin.examineTopicStats("board").getOffsetTable()).hasSize(2);
      assertThat(admin.queryTopicConsumeByWho("orders").getGroupList()).containsExactly("billing");

      assertThat(admin.getAllSubscriptionGroup(broker, 3000).getSubscriptionGroupTable())
          .containsKey("billing");
      assertThat(admin.examineSubscriptionGroupConfig(broker, "billing").getRetryMaxTimes())
          .isEqualTo(16);
      assertThat(admin.examineConsumeStats("billing").computeTotalDiff()).isZero();
      assertThat(admin.examineConsumerConnectionInfo("billing").getConnectionSet()).hasSize(1);
      String id = billing.consumer.buildMQClientId();
      assertThat(admin.getConsumerRunningInfo("billing", id, false).getMqTable()).isNotEmpty();
      eventually(
          () ->
              assertThat(admin.examineProducerConnectionInfo("shop", "orders").getConnectionSet())
                  .hasSize(1));

      var found = admin.queryMessage("orders", "key-one", 8, 0, Long.MAX_VALUE).getMessageList();
      assertThat(admin.viewMessage("orders", SENT.get(0).getOffsetMsgId()).getBody())
          .isEqualTo(found.get(0).getBody());
      assertThat(admin.messageTrackDetail(found.get(0)))
          .singleElement()
          .asString()
          .contains("CONSUMED");
    } finally {
      admin.shutdown();
    }
  }
}
