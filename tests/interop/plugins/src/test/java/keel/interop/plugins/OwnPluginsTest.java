package keel.interop.plugins;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.rocketmq.client.consumer.MessageSelector.bySql;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The broker runs the plugins that ./with-installation has built. */
class OwnPluginsTest {
  private static final String NAME_SERVER = System.getenv("INTEROP_NAMESERVER");

  private final DefaultMQProducer producer = new DefaultMQProducer("senders");
  private final List<DefaultMQPushConsumer> consumers = new ArrayList<>();

  @BeforeEach
  void start() throws Exception {
    assertThat(NAME_SERVER).isNotEmpty();
    Awaitility.setDefaultTimeout(Duration.ofMinutes(1));
    producer.setNamesrvAddr(NAME_SERVER);
    producer.start();
  }

  @AfterEach
  void stop() {
    consumers.forEach(DefaultMQPushConsumer::shutdown);
    producer.shutdown();
  }

  @Test
  void theGuidesFilterDeliversWhatIsNear() throws Exception {
    send("places", 0, "Hamburg", "53.55 9.99");
    send("places", 0, "Spandau", "52.53 13.20");
    Collection<String> near = consume("couriers", "one", "places", bySql("geo: 52.52 13.40 25"));
    await().untilAsserted(() -> assertThat(near).containsExactly("Spandau"));
  }

  @Test
  void theRustFilterSeesBodiesDecompressed() throws Exception {
    String compressed = "urgent" + "!".repeat(10_000);
    send("notes", 0, "whenever", "0 0");
    send("notes", 0, compressed, "0 0");
    Collection<String> urgent = consume("readers", "one", "notes", bySql("prefix: urgent"));
    await().untilAsserted(() -> assertThat(urgent).containsExactly(compressed));
  }

  @Test
  @SuppressWarnings("deprecation") // The only way to see what a member holds.
  void theGuidesAllocatorKeepsTheCanaryOnItsOwnQueue() throws Exception {
    MessageSelector all = MessageSelector.byTag("*");
    Collection<String> canary = consume("billing", "canary-1", "orders", all);
    Collection<String> stable = consume("billing", "stable-1", "orders", all);
    await()
        .untilAsserted(
            () ->
                assertThat(consumers)
                    .map(member -> member.getDefaultMQPushConsumerImpl().getRebalanceImpl())
                    .map(rebalance -> rebalance.getProcessQueueTable().keySet().stream())
                    .map(held -> held.filter(queue -> queue.getTopic().equals("orders")).count())
                    .containsExactly(1L, 3L));

    for (int queue = 0; queue < 4; queue++) {
      send("orders", queue, "queue " + queue, "0 0");
    }
    await().untilAsserted(() -> assertThat(canary).containsExactly("queue 0"));
    await().untilAsserted(() -> assertThat(stable).containsOnly("queue 1", "queue 2", "queue 3"));
  }

  private void send(String topic, int queue, String body, String location) throws Exception {
    Message message = new Message(topic, body.getBytes(UTF_8));
    message.putUserProperty("location", location);
    producer.send(message, new MessageQueue(topic, "broker-a", queue));
  }

  private Collection<String> consume(
      String group, String instance, String topic, MessageSelector selector) throws Exception {
    Collection<String> bodies = new ConcurrentLinkedQueue<>();
    DefaultMQPushConsumer consumer = new DefaultMQPushConsumer(group);
    consumer.setNamesrvAddr(NAME_SERVER);
    consumer.setInstanceName(instance);
    consumer.setClientRebalance(!group.equals("billing"));
    consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
    consumer.subscribe(topic, selector);
    consumer.registerMessageListener(
        (MessageListenerConcurrently)
            (messages, context) -> {
              messages.forEach(message -> bodies.add(new String(message.getBody(), UTF_8)));
              return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
            });
    consumers.add(consumer);
    consumer.start();
    return bodies;
  }
}
