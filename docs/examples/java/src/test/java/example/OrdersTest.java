package example;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import keel.junit.KeelBroker;
import org.apache.rocketmq.client.exception.MQClientException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

class OrdersTest {
  // In an instance field, the extension gives each test a broker of its own.
  @RegisterExtension final KeelBroker keel = new KeelBroker("topics.orders.queues=1");

  private final BlockingQueue<String> attempts = new LinkedBlockingQueue<>();
  private OrderProducer producer;
  private OrderConsumer consumer;

  @BeforeEach
  void connect() throws Exception {
    // The client looks for its retry topic only every 30 seconds, so create that topic first.
    keel.run("topic", "create", "%RETRY%billing", "--queues=1");
    producer = new OrderProducer(keel.nameServer());
    consumer = new OrderConsumer(keel.nameServer(), this::handle);
  }

  @AfterEach
  void disconnect() {
    consumer.close();
    producer.close();
  }

  private boolean handle(String order) {
    attempts.add(order);
    return !order.equals("broken");
  }

  @Test
  @Timeout(120)
  void failedOrderIsRetriedAndBecomesADeadLetter() throws Exception {
    producer.send("broken");

    while (!keel.run("dlq", "list", "billing").contains("broken")) {
      keel.advanceClock(Duration.ofHours(2)); // The longest that a retry waits.
    }

    assertEquals(1 + 16, attempts.size());
  }

  @Test
  void orderIsRefusedWhileTheDiskIsFull() throws Exception {
    keel.inject("--full-disk=100");
    assertThrows(MQClientException.class, () -> producer.send("tea"));

    keel.clearFaults();
    producer.send("coffee");
    assertEquals("coffee", attempts.poll(60, SECONDS));
  }
}
