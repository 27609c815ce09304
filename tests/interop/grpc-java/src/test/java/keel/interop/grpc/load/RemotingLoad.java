package keel.interop.grpc.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;

/** Apache's Java Remoting client, with its default settings, as a {@link Load}. */
public final class RemotingLoad {
  private RemotingLoad() {}

  public static void main(String[] arguments) throws Exception {
    Load load = new Load(arguments);
    DefaultMQPushConsumer consumer = new DefaultMQPushConsumer(load.name);
    consumer.setNamesrvAddr(load.addresses);
    consumer.subscribe(load.topic, "*");
    consumer.registerMessageListener(
        (MessageListenerConcurrently)
            (batch, context) -> {
              batch.forEach(message -> load.receive(new String(message.getBody(), UTF_8)));
              return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
            });
    consumer.start();

    DefaultMQProducer producer = new DefaultMQProducer(load.name);
    producer.setNamesrvAddr(load.addresses);
    producer.start();
    load.run(
        body -> {
          SendStatus status = producer.send(new Message(load.topic, body)).getSendStatus();
          if (status != SendStatus.SEND_OK) {
            throw new IllegalStateException(status.name());
          }
        });
  }
}
