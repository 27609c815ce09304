package keel.interop.operators;

import static keel.interop.operators.Application.message;
import static keel.interop.operators.Server.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.ArrayList;
import java.util.List;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** All that `start` sends has left the log, so that only the archive can serve it. */
class ArchiveTest {
  private static final DefaultMQProducer PRODUCER = new DefaultMQProducer("shop");
  private static final List<SendResult> AUDITED = new ArrayList<>();
  private static final boolean HAS_ATTRIBUTES = Server.RELEASE.equals("5");

  private static Server keel;

  /** It is after the store times of "audit-0" and "audit-1", and before those of the others. */
  private static long middle;

  @BeforeAll
  static void start() throws Exception {
    String tables =
        """
        listen = "127.0.0.1:0"
        [archive.folder]
        path = "archive-objects"
        [topics]
        audit = { queues = 1, retention = "forever" }
        updated = { queues = 1, retention = "forever" }
        purged = { queues = 1, retention = "forever" }
        plain = { queues = 1 }
        """;
    String file = Server.configure("archive", tables);
    String smallLog = "--set=storage.commitlog.retention_size=256KiB";
    keel = new Server(Server.KEEL, "serve", "-c", file, smallLog);
    Application.connect(PRODUCER, keel);
    PRODUCER.start();

    assertThat(mqadmin("updateTopic -c DefaultCluster -t updated -r 2 -w 1")).contains("success");
    PRODUCER.send(message("updated", "kept"));
    if (HAS_ATTRIBUTES) {
      assertThat(mqadmin("updateTopic -c DefaultCluster -t year -r 1 -w 1 -a +reserve.time=8760"))
          .contains("success");
      PRODUCER.send(message("year", "kept"));
    }
    audit("paid");
    audit("open");
    middle = System.currentTimeMillis() + 20;
    eventually(() -> assertThat(System.currentTimeMillis()).isGreaterThan(middle + 20));
    audit("paid");
    audit("open");
    for (String text : List.of("old-0", "old-1", "old-2")) {
      PRODUCER.send(message("purged", text));
    }
    pushOutOfLog();
  }

  @AfterAll
  static void stop() throws Exception {
    PRODUCER.shutdown();
    keel.stop();
  }

  private static void audit(String tag) throws Exception {
    Message message = message("audit", "audit-" + AUDITED.size());
    message.setTags(tag);
    AUDITED.add(PRODUCER.send(message));
  }

  /** The log is deleted in order, so once it has lost a later message it has lost the others. */
  @SuppressWarnings("deprecation") // A new admin client can take 3 s to shut down.
  private static void pushOutOfLog() throws Exception {
    MessageQueue plain = PRODUCER.send(message("plain", "lost")).getMessageQueue();
    keel("bench", "send", "--topic=filler", "--count=1000");
    eventually(() -> assertThat(PRODUCER.minOffset(plain)).isEqualTo(1));
  }

  private static String mqadmin(String line) {
    return Mqadmin.run(keel, line, null);
  }

  private static String keel(String... arguments) throws Exception {
    List<String> command = new ArrayList<>(List.of(arguments));
    command.addAll(List.of("-n", keel.address("nameserver")));
    return Server.keel(command.toArray(String[]::new));
  }

  private static void awaitExactly(Application application, String... texts) {
    eventually(() -> assertThat(application.received).containsExactlyInAnyOrder(texts));
  }

  @Test
  void consumerFiltersFromTheFirstOffsetAndIsResetByTime() throws Exception {
    Application first = new Application(keel, "billing", "audit", "paid", null);
    awaitExactly(first, "audit-0", "audit-2");
    first.consumer.shutdown();

    assertThat(mqadmin("resetOffsetByTime -g billing -t audit -s " + middle))
        .contains("broker-a 0 2");
    Application second = new Application(keel, "billing", "audit", "paid", null);
    awaitExactly(second, "audit-2");
    second.consumer.shutdown();
  }

  @Test
  void messagesAreFoundByKeyAndById() {
    SendResult sent = AUDITED.get(1);
    String topic = Server.RELEASE.equals("5") ? " -t audit" : "";
    assertThat(mqadmin("queryMsgByKey -t audit -k key-audit-1")).contains(sent.getMsgId() + " 0 1");
    assertThat(mqadmin("queryMsgById -i " + sent.getOffsetMsgId() + topic))
        .contains("Keys: [key-audit-1]", "Queue Offset: 1");
    assertThat(mqadmin("queryMsgByUniqueKey -t audit -i " + sent.getMsgId()))
        .contains("Keys: [key-audit-1]");
  }

  @Test
  void updateWithoutAttributesKeepsTheRetention() {
    assertThat(mqadmin("printMsg -t updated")).contains("BODY: kept");
  }

  @Test
  void reserveTimeKeepsMessagesLongerThanTheLog() {
    assumeTrue(HAS_ATTRIBUTES, "4.9 has no attributes");
    assertThat(mqadmin("printMsg -t year")).contains("BODY: kept");
  }

  @Test
  void consumersOfAPurgedTopicGoOnWithItsNewMessages() throws Exception {
    Application stopped = new Application(keel, "stopped", "purged", null);
    Application running = new Application(keel, "running", "purged", null);
    awaitExactly(stopped, "old-0", "old-1", "old-2");
    stopped.consumer.shutdown();
    PRODUCER.send(message("purged", "old-3"));
    awaitExactly(running, "old-0", "old-1", "old-2", "old-3");

    assertThat(keel("topic", "purge", "purged")).contains("purged 4 messages");
    PRODUCER.send(message("purged", "new"));

    Application resumed = new Application(keel, "stopped", "purged", null);
    awaitExactly(resumed, "new");
    awaitExactly(running, "old-0", "old-1", "old-2", "old-3", "new");
    resumed.consumer.shutdown();
    running.consumer.shutdown();
  }
}
