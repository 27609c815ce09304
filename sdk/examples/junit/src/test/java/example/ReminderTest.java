package example;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Duration;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ReminderTest {
  @RegisterExtension final KeelBroker keel = new KeelBroker();

  private final DefaultMQProducer producer = new DefaultMQProducer("shop");
  private final DefaultLitePullConsumer consumer = new DefaultLitePullConsumer("mailer");
  private final Message reminder = new Message("reminders", "pay the bill".getBytes(UTF_8));

  @BeforeEach
  void connect() throws Exception {
    producer.setNamesrvAddr(keel.nameServer());
    producer.start();
    consumer.setNamesrvAddr(keel.nameServer());
    consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
    consumer.start();
    consumer.assign(consumer.fetchMessageQueues("reminders"));
  }

  @AfterEach
  void disconnect() {
    consumer.shutdown();
    producer.shutdown();
  }

  @Test
  void reminderArrivesTheNextDay() throws Exception {
    reminder.setDelayTimeMs(Duration.ofDays(1).toMillis());
    producer.send(reminder);

    keel.run("clock", "advance", "1d");

    assertEquals("pay the bill", new String(consumer.poll(20_000).get(0).getBody(), UTF_8));
  }

  @Test
  void sendFailsWhileTheDiskIsFull() throws Exception {
    keel.run("fault", "set", "--full-disk", "100");
    assertThrows(MQClientException.class, () -> producer.send(reminder));

    keel.run("fault", "clear");
    assertEquals(SendStatus.SEND_OK, producer.send(reminder).getSendStatus());
  }
}
