package keel.interop.operators;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Collection;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.remoting.RPCHook;

/** A push consumer that keeps the texts that it gets. */
final class Application {
  final Collection<String> received = new ConcurrentLinkedQueue<>();
  final DefaultMQPushConsumer consumer;

  Application(Server server, String group, String topic, RPCHook signer) throws Exception {
    this(server, group, topic, "*", signer);
  }

  Application(Server server, String group, String topic, String tags, RPCHook signer)
      throws Exception {
    consumer = new DefaultMQPushConsumer(group, signer, new AllocateMessageQueueAveragely());
    connect(consumer, server);
    consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
    consumer.setPersistConsumerOffsetInterval(200);
    consumer.setAwaitTerminationMillisWhenShutdown(5000);
    consumer.subscribe(topic, tags);
    consumer.registerMessageListener(
        (MessageListenerConcurrently)
            (messages, context) -> {
              messages.forEach(message -> received.add(new String(message.getBody(), UTF_8)));
              return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
            });
    consumer.start();
  }

  static void connect(ClientConfig client, Server server) {
    client.setNamesrvAddr(server.address("nameserver"));
    client.setClientIP("127.0.0.1");
    client.setInstanceName(UUID.randomUUID().toString());
    client.setHeartbeatBrokerInterval(1000);
    client.setPollNameServerInterval(1000);
  }

  static Message message(String topic, String text) {
    return new Message(topic, "tag", "key-" + text, text.getBytes(UTF_8));
  }
}
