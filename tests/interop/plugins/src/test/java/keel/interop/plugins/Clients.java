package keel.interop.plugins;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.remoting.protocol.RemotingSerializable;
import org.awaitility.Awaitility;

/** Apache's clients for one of the nodes that ./with-installation has started. */
final class Clients implements AutoCloseable {
  final DefaultMQProducer producer;
  final List<DefaultMQPushConsumer> consumers = new ArrayList<>();

  /** What a consumer has been given so far. */
  record Inbox(Collection<MessageExt> messages) {
    List<String> bodies() {
      return messages.stream().map(message -> new String(message.getBody(), UTF_8)).toList();
    }
  }

  Clients(String node) throws Exception {
    this(node, null);
  }

  Clients(String node, RPCHook credentials) throws Exception {
    Awaitility.setDefaultTimeout(Duration.ofMinutes(1));
    producer = new DefaultMQProducer("senders", credentials);
    producer.setNamesrvAddr(address(node, "nameserver"));
    producer.setInstanceName(UUID.randomUUID().toString());
    producer.start();
  }

  static String address(String node, String name) throws IOException {
    String ready = Files.readString(Path.of(System.getenv("INTEROP_FOLDER"), node + ".json"));
    return (String) RemotingSerializable.fromJson(ready, Map.class).get(name);
  }

  void send(String topic, int queue, String body, Map<String, String> properties) throws Exception {
    Message message = new Message(topic, body.getBytes(UTF_8));
    properties.forEach(message::putUserProperty);
    producer.send(message, new MessageQueue(topic, "broker-a", queue));
  }

  void send(String topic, String body) throws Exception {
    send(topic, 0, body, Map.of());
  }

  Inbox consume(String topic, MessageSelector selector) throws Exception {
    String name = UUID.randomUUID().toString();
    return start(new DefaultMQPushConsumer(name), name, topic, selector);
  }

  /** Joins a consumer group as a member that asks the broker for its queues. */
  Inbox join(String group, String instance, String topic) throws Exception {
    DefaultMQPushConsumer consumer = new DefaultMQPushConsumer(group);
    consumer.setClientRebalance(false);
    return start(consumer, instance, topic, MessageSelector.byTag("*"));
  }

  private Inbox start(
      DefaultMQPushConsumer consumer, String instance, String topic, MessageSelector selector)
      throws Exception {
    Inbox inbox = new Inbox(new ConcurrentLinkedQueue<>());
    consumer.setNamesrvAddr(producer.getNamesrvAddr());
    consumer.setInstanceName(instance);
    consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
    consumer.subscribe(topic, selector);
    consumer.registerMessageListener(
        (MessageListenerConcurrently)
            (messages, context) -> {
              inbox.messages().addAll(messages);
              return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
            });
    consumers.add(consumer);
    consumer.start();
    return inbox;
  }

  @Override
  public void close() {
    consumers.forEach(DefaultMQPushConsumer::shutdown);
    producer.shutdown();
  }
}
