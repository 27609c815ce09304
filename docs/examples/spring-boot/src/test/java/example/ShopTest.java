package example;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.awaitility.Awaitility.await;

import keel.junit.KeelBroker;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;

@SpringBootTest
class ShopTest {
  // In a static field, the extension starts the broker before Spring builds its context, and sets
  // rocketmq.name-server to that broker's address.
  @RegisterExtension static final KeelBroker keel = new KeelBroker("topics.orders.queues=1");

  @Autowired OrderProducer producer;
  @Autowired OrderConsumer consumer;

  @Test
  void orderIsBilled() {
    producer.send("tea");

    await().atMost(60, SECONDS).until(() -> consumer.hasBilled("tea"));
  }

  @Test
  void failedOrderWaitsForARetry() {
    String id = producer.send("broken");

    await().atMost(60, SECONDS).until(() -> keel.run("timer", "list").contains(id));
  }
}
