package keel.interop.operators;

import static java.nio.charset.StandardCharsets.UTF_8;
import static keel.interop.operators.Application.message;
import static keel.interop.operators.Server.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.rocketmq.client.impl.MQClientAPIImpl;
import org.apache.rocketmq.client.impl.MQClientManager;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.junit.jupiter.api.Test;

/** Apache's broker writes a store with unfinished work of every kind, and Keel goes on from it. */
@SuppressWarnings("deprecation") // The producer's look-ups.
class ImportTest {
  private static final boolean HAS_POP_AND_TIMERS = Server.RELEASE.equals("5");
  private static final List<String> NEW_TYPES = List.of("PRIORITY", "LITE");
  private static final Path STORE = Path.of("apache/store");

  private final Collection<String> checked = new ConcurrentLinkedQueue<>();
  private Server server;
  private TransactionMQProducer producer;
  private MQClientAPIImpl api;

  @Test
  void everyConsumerGoesOnWhereItStopped() throws Exception {
    String settings =
        "--dir apache --heap 512m --set mappedFileSizeCommitLog=262144 --set maxMessageSize=65536"
            + " --set mappedFileSizeConsumeQueue=2000 --set transactionTimeOut=3600000"
            + (HAS_POP_AND_TIMERS ? " --set enableLmq=true --set enableMultiDispatch=true" : "")
            + " --set brokerFastFailureEnable=false --set diskMaxUsedSpaceRatio=95 --release ";
    start(
        Stream.concat(
                Stream.of(Server.REPOSITORY + "/tests/apache/serve"),
                Stream.of((settings + Server.RELEASE).split(" ")))
            .toArray(String[]::new));
    String file = Server.configure("imported", "listen = '127.0.0.1:0'");
    MessageExt sample;
    try {
      sample = leaveWorkUnfinished();
      assertThat(Server.keel("import", "rocketmq", STORE.toString(), "-c", file))
          .contains("is in use");
    } finally {
      stop();
    }

    if (HAS_POP_AND_TIMERS) {
      refuseTwoFilesOfOffsets(file);
    }
    Map<Path, String> before = fingerprint();
    String report = Server.keel("import", "rocketmq", STORE.toString(), "-c", file);
    assertThat(fingerprint()).isEqualTo(before);
    assertThat(report).contains("imported 1 half messages", "left out 1 messages that topic gone");
    assertThat(report.lines().filter(line -> line.contains("left out"))).hasSize(1);
    assertThat(Server.keel("import", "rocketmq", STORE.toString(), "-c", file)).contains("not new");

    start(Server.KEEL, "serve", "-c", file);
    try {
      finishTheWork(sample);
    } finally {
      stop();
    }
  }

  private static void refuseTwoFilesOfOffsets(String file) throws Exception {
    Path second = STORE.resolve("config/consumerOffset.json");
    Files.copy(STORE.resolve("config/lmqConsumerOffset.json"), second);
    assertThat(Server.keel("import", "rocketmq", STORE.toString(), "-c", file))
        .contains("both hold offsets");
    Files.delete(second);
  }

  private MessageExt leaveWorkUnfinished() throws Exception {
    for (String topic : List.of("orders", "gone", "jobs")) {
      int queues = topic.equals("orders") ? 3 : 1;
      api.createTopic(
          server.address("remoting"), "TBW102", new TopicConfig(topic, queues, queues, 6), 20_000);
      eventually(() -> assertThat(producer.fetchPublishMessageQueues(topic)).hasSize(queues));
    }
    if (HAS_POP_AND_TIMERS) {
      createTypedTopics();
      readTwoOfThreeLiteMessages();
    }
    producer.send(message("gone", "deleted"));
    eventually(
        () -> assertThat(producer.maxOffset(new MessageQueue("gone", "broker-a", 0))).isOne());
    api.deleteTopicInBroker(server.address("remoting"), "gone", 20_000);

    sendOrders(0, 1000);
    sendDelayed("delivered level", "DELAY", "1");
    producer.sendMessageInTransaction(
        message("orders", "committed"), LocalTransactionState.COMMIT_MESSAGE);
    producer.sendMessageInTransaction(
        message("orders", "rolled back"), LocalTransactionState.ROLLBACK_MESSAGE);
    if (HAS_POP_AND_TIMERS) {
      sendDelayed("delivered timer", "TIMER_DELAY_SEC", "1");
      sendDelayed("timer", "TIMER_DELAY_SEC", "3600");
      popSome();
    }
    Application billing = new Application(server, "billing", "orders", null);
    eventually(() -> assertThat(billing.received).hasSize(HAS_POP_AND_TIMERS ? 1003 : 1002));
    billing.consumer.shutdown();

    sendOrders(1000, 1200);
    sendDelayed("level", "DELAY", "17");
    producer.sendMessageInTransaction(message("orders", "open"), LocalTransactionState.UNKNOW);
    if (HAS_POP_AND_TIMERS) {
      eventually(
          () ->
              assertThat(producer.maxOffset(new MessageQueue("%RETRY%workers_jobs", "broker-a", 0)))
                  .isOne());
    }
    return producer.queryMessage("orders", "key-7", 1, 0, Long.MAX_VALUE).getMessageList().get(0);
  }

  private void createTypedTopics() throws Exception {
    for (String type : NEW_TYPES) {
      RemotingCommand request = RemotingCommand.createRequestCommand(17, null);
      Map.of(
              "topic",
              type,
              "defaultTopic",
              "TBW102",
              "readQueueNums",
              "1",
              "writeQueueNums",
              "1",
              "perm",
              "6",
              "topicFilterType",
              "SINGLE_TAG",
              "order",
              "false",
              "attributes",
              "+message.type=" + type)
          .forEach(request::addExtField);
      try (Wire wire = new Wire(server)) {
        assertThat(wire.ask(request).getCode()).isZero();
      }
    }
  }

  private void readTwoOfThreeLiteMessages() throws Exception {
    RemotingCommand group = RemotingCommand.createRequestCommand(200, null);
    group.setBody(
        "{\"groupName\":\"chatters\",\"attributes\":{\"+lite.bind.topic\":\"LITE\"}}"
            .getBytes(UTF_8));
    try (Wire wire = new Wire(server)) {
      assertThat(wire.ask(group).getCode()).isZero();
    }
    eventually(() -> assertThat(producer.fetchPublishMessageQueues("LITE")).hasSize(1));
    for (String name : List.of("a", "b", "a", "a")) {
      Message chat = message("LITE", name);
      MessageAccessor.putProperty(chat, "__LITE_TOPIC", name);
      producer.send(chat);
    }
    Map<String, String> commit =
        Map.of(
            "consumerGroup",
            "chatters",
            "topic",
            "%LMQ%$LITE$a",
            "queueId",
            "0",
            "commitOffset",
            "2");
    assertThat(ask(15, commit).getCode()).isZero();
  }

  /** One job is acknowledged, one is still out, one is waiting for its retry, and one is new. */
  private void popSome() throws Exception {
    for (String job : List.of("done", "out", "overdue", "new")) {
      producer.send(message("jobs", job));
    }
    eventually(
        () -> assertThat(producer.maxOffset(new MessageQueue("jobs", "broker-a", 0))).isEqualTo(4));
    Map<String, String> taken = pop(2, 3_600_000).getExtFields();
    String handle =
        "0 %s 3600000 %s 0 broker-a 0 0".formatted(taken.get("popTime"), taken.get("reviveQid"));
    assertThat(ask(200051, Map.of("queueId", "0", "offset", "0", "extraInfo", handle)).getCode())
        .isZero();
    assertThat(textsIn(pop(1, 1000))).containsExactly("overdue");
  }

  private void finishTheWork(MessageExt sample) throws Exception {
    for (String type : HAS_POP_AND_TIMERS ? NEW_TYPES : List.<String>of()) {
      assertThat(Server.keel("topic", "describe", type, "-n", server.address("nameserver")))
          .contains(type.toLowerCase(Locale.ROOT));
    }
    if (HAS_POP_AND_TIMERS) {
      byte[] lag =
          ask(200078, Map.of("group", "chatters", "liteTopic", "a", "topK", "1")).getBody();
      assertThat(new String(lag, UTF_8)).contains("\"brokerOffset\":3", "\"consumerOffset\":2");
    }
    MessageExt copy =
        producer.queryMessage("orders", "key-7", 1, 0, Long.MAX_VALUE).getMessageList().get(0);
    assertThat(copy)
        .usingRecursiveComparison()
        .comparingOnlyFields(
            "queueId", "queueOffset", "storeTimestamp", "bornTimestamp", "body", "properties")
        .isEqualTo(sample);

    Application billing = new Application(server, "billing", "orders", null);
    List<String> unread = IntStream.range(1000, 1200).mapToObj(String::valueOf).toList();
    eventually(() -> assertThat(billing.received).containsExactlyInAnyOrderElementsOf(unread));
    if (HAS_POP_AND_TIMERS) {
      assertThat(textsIn(pop(32, 86_400_000))).containsExactly("overdue", "new");
    }

    billing.received.clear();
    producer.send(message("orders", "after"));
    eventually(
        () -> {
          Server.keel("clock", "advance", "1h", "-n", server.address("nameserver"));
          assertThat(billing.received).contains("open", "level", "after");
        });
    if (HAS_POP_AND_TIMERS) {
      eventually(() -> assertThat(billing.received).contains("timer"));
      assertThat(textsIn(pop(32, 1000))).containsExactly("out");
    }
    billing.consumer.shutdown();
    assertThat(billing.received).hasSize(HAS_POP_AND_TIMERS ? 4 : 3);
    assertThat(checked).containsOnly("open");
  }

  private void sendOrders(int first, int end) throws Exception {
    for (int i = first; i < end; i++) {
      Message order = message("orders", String.valueOf(i));
      order.putUserProperty("padding", "x".repeat(300));
      producer.send(order);
    }
  }

  private void sendDelayed(String text, String property, String value) throws Exception {
    Message delayed = message("orders", text);
    MessageAccessor.putProperty(delayed, property, value);
    producer.send(delayed);
  }

  // The client of 4.9, with which this must compile, has no calls for POP.
  private RemotingCommand pop(int count, int invisibleMs) throws Exception {
    return ask(
        200050,
        Map.of(
            "queueId",
            "-1",
            "maxMsgNums",
            "" + count,
            "invisibleTime",
            "" + invisibleMs,
            "pollTime",
            "0",
            "bornTime",
            "" + System.currentTimeMillis(),
            "initMode",
            "0"));
  }

  private RemotingCommand ask(int code, Map<String, String> fields) throws Exception {
    RemotingCommand request = RemotingCommand.createRequestCommand(code, null);
    request.addExtField("consumerGroup", "workers");
    request.addExtField("topic", "jobs");
    fields.forEach(request::addExtField);
    return api.getRemotingClient().invokeSync(server.address("remoting"), request, 20_000);
  }

  private static List<String> textsIn(RemotingCommand reply) {
    assertThat(reply.getBody()).as(reply.toString()).isNotNull();
    return MessageDecoder.decodes(ByteBuffer.wrap(reply.getBody())).stream()
        .map(message -> new String(message.getBody(), UTF_8))
        .toList();
  }

  private static Map<Path, String> fingerprint() throws Exception {
    Map<Path, String> all = new TreeMap<>();
    try (Stream<Path> paths = Files.walk(STORE)) {
      for (Path path : paths.toList()) {
        all.put(path, Files.size(path) + " " + Files.getLastModifiedTime(path));
      }
    }
    return all;
  }

  private void start(String... command) throws Exception {
    server = new Server(command);
    producer = new TransactionMQProducer("shop");
    Application.connect(producer, server);
    producer.setSendMsgTimeout(20_000);
    producer.setTransactionListener(
        new TransactionListener() {
          @Override
          public LocalTransactionState executeLocalTransaction(Message message, Object outcome) {
            return (LocalTransactionState) outcome;
          }

          @Override
          public LocalTransactionState checkLocalTransaction(MessageExt half) {
            checked.add(new String(half.getBody(), UTF_8));
            return LocalTransactionState.COMMIT_MESSAGE;
          }
        });
    producer.start();
    api = MQClientManager.getInstance().getOrCreateMQClientInstance(producer).getMQClientAPIImpl();
  }

  private void stop() throws Exception {
    producer.shutdown();
    server.stop();
  }
}
