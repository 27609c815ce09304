package example;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.springframework.stereotype.Component;

/** Reads the topic "orders" as a member of the consumer group "billing". */
@Component
@RocketMQMessageListener(topic = "orders", consumerGroup = "billing")
public class OrderConsumer implements RocketMQListener<String> {
  // A real application would keep these in its database.
  private final Set<String> billed = ConcurrentHashMap.newKeySet();

  /** An exception fails the order, which the broker then delivers again later. */
  @Override
  public void onMessage(String order) {
    if (order.equals("broken")) {
      System.out.println("failed " + order);
      throw new IllegalArgumentException("cannot bill " + order);
    }
    billed.add(order);
    System.out.println("billed " + order);
  }

  public boolean hasBilled(String order) {
    return billed.contains(order);
  }
}
