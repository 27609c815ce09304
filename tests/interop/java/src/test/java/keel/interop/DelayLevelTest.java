package keel.interop;

import static org.assertj.core.api.Assertions.assertThat;

import keel.interop.fixture.Deliveries;
import keel.interop.fixture.Delivery;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Messages that wait for one of the broker's configured delays. */
class DelayLevelTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  private final Deliveries deliveries = Deliveries.accepting();
  private Topic topic;

  @BeforeEach
  void startListening() throws Exception {
    topic = sandbox.newTopic(2);
    Member.awaitBalanced(
        topic, sandbox.newMember(sandbox.uniqueName(), topic, deliveries::listenConcurrently));
  }

  @ParameterizedTest
  @CsvSource({"1, 1000", "2, 2000", "18, 4000"})
  void messageWaitsForItsLevelOrTheHighest(int level, long delayMs) throws Exception {
    Message message = delayed("later", level);
    message.setTags("red");
    message.putUserProperty("color", "green");
    long sentAtMs = System.currentTimeMillis();

    SendResult sent = sandbox.send(message, topic.queue(1));

    Delivery delivery = deliveries.await(1).get(0);
    assertThat(delivery.atMs() - sentAtMs).isGreaterThanOrEqualTo(delayMs);
    assertThat(delivery.message())
        .extracting(
            MessageExt::getTopic,
            MessageExt::getQueueId,
            MessageExt::getMsgId,
            MessageExt::getTags,
            received -> received.getProperty("color"))
        .containsExactly(topic.name(), 1, sent.getMsgId(), "red", "green");
  }

  @Test
  void shorterDelaysOvertakeAndEqualOnesKeepTheirOrder() throws Exception {
    sandbox.send(delayed("slow-0", 4), topic.queue(0));
    sandbox.send(delayed("slow-1", 4), topic.queue(0));
    sandbox.send(topic.message("now"), topic.queue(0));
    sandbox.send(delayed("quick", 1), topic.queue(0));

    assertThat(deliveries.await(4))
        .extracting(Delivery::text)
        .containsExactly("now", "quick", "slow-0", "slow-1");
  }

  private Message delayed(String text, int level) {
    Message message = topic.message(text);
    message.setDelayTimeLevel(level);
    return message;
  }
}
