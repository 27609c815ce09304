package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;

/** Sends orders to the topic "orders". */
public final class OrderProducer implements AutoCloseable {
  private final DefaultMQProducer producer = new DefaultMQProducer("shop");

  public OrderProducer(String nameServer) throws MQClientException {
    producer.setNamesrvAddr(nameServer);
    producer.setSendMsgTimeout(10_000);
    producer.start();
  }

  /** Returns the message's id, once the broker has stored it. */
  public String send(String order) throws Exception {
    SendResult result = producer.send(new Message("orders", order.getBytes(UTF_8)));
    if (result.getSendStatus() != SendStatus.SEND_OK) {
      throw new IllegalStateException("the order may not be safe: " + result.getSendStatus());
    }
    return result.getMsgId();
  }

  @Override
  public void close() {
    producer.shutdown();
  }

  public static void main(String[] orders) throws Exception {
    try (OrderProducer producer = new OrderProducer("127.0.0.1:9876")) {
      for (String order : orders) {
        System.out.println("sent " + order + " as " + producer.send(order));
      }
    }
  }
}
