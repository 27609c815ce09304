package example;

import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.springframework.stereotype.Component;

/** Sends orders to the topic "orders". */
@Component
public class OrderProducer {
  private final RocketMQTemplate template;

  OrderProducer(RocketMQTemplate template) {
    this.template = template;
  }

  /** Returns the message's id, once the broker has stored it. */
  public String send(String order) {
    SendResult result = template.syncSend("orders", order);
    if (result.getSendStatus() != SendStatus.SEND_OK) {
      throw new IllegalStateException("the order may not be safe: " + result.getSendStatus());
    }
    return result.getMsgId();
  }
}
