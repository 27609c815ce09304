package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.function.Predicate;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;

/** Reads the topic "orders" as a member of the consumer group "billing". */
public final class OrderConsumer implements AutoCloseable {
  private final DefaultMQPushConsumer consumer = new DefaultMQPushConsumer("billing");

  /** The handler returns false to fail an order, which the broker then delivers again later. */
  public OrderConsumer(String nameServer, Predicate<String> handler) throws MQClientException {
    MessageListenerConcurrently listener =
        (messages, context) -> {
          // By default, the client passes one message at a time.
          String order = new String(messages.get(0).getBody(), UTF_8);
          return handler.test(order)
              ? ConsumeConcurrentlyStatus.CONSUME_SUCCESS
              : ConsumeConcurrentlyStatus.RECONSUME_LATER;
        };
    consumer.setNamesrvAddr(nameServer);
    consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
    consumer.subscribe("orders", "*");
    consumer.registerMessageListener(listener);
    consumer.start();
  }

  @Override
  public void close() {
    consumer.shutdown();
  }

  private static boolean bill(String order) {
    boolean isBilled = !order.equals("broken");
    System.out.println((isBilled ? "billed " : "failed ") + order);
    return isBilled;
  }

  public static void main(String[] arguments) throws Exception {
    OrderConsumer consumer = new OrderConsumer("127.0.0.1:9876", OrderConsumer::bill);
    // Closing tells the broker how far this consumer has read.
    Runtime.getRuntime().addShutdownHook(new Thread(consumer::close));
    Thread.currentThread().join(); // Until Ctrl-C.
  }
}
