package keel.interop;

import static keel.interop.fixture.Messages.compressible;
import static keel.interop.fixture.Messages.incompressible;
import static keel.interop.fixture.Messages.texts;
import static keel.interop.fixture.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import keel.interop.fixture.BrokerSettings;
import keel.interop.fixture.Codes;
import keel.interop.fixture.Deliveries;
import keel.interop.fixture.Delivery;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageClientIDSetter;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Anything that could be sent can be retried and dead-lettered, although copies are larger. */
class RetryLimitsTest {
  /** Keel keeps the rest of the record's 32,767 bytes for what brokers add. */
  private static final int KEEL_PROPERTY_BYTES = 31_743;

  @RegisterExtension final Sandbox sandbox = new Sandbox();

  private Topic topic;

  @BeforeEach
  void createTopic() throws Exception {
    topic = sandbox.newTopic(1);
  }

  @Test
  void largestBody() throws Exception {
    byte[] body = incompressible(BrokerSettings.DEFAULT.maxMessageBytes());
    sandbox
        .newProducer(producer -> producer.setCompressMsgBodyOverHowmuch(Integer.MAX_VALUE))
        .send(new Message(topic.name(), body));

    assertThat(failToTheEnd(sandbox.uniqueName()))
        .allSatisfy(copy -> assertThat(copy.getBody()).isEqualTo(body));
  }

  @Test
  void compressedBody() throws Exception {
    byte[] body = compressible(100_000);
    sandbox.send(new Message(topic.name(), body), topic.queue(0));

    assertThat(failToTheEnd(sandbox.uniqueName()))
        .allSatisfy(
            copy -> {
              assertThat(copy.getBody()).isEqualTo(body);
              assertThat(copy.getStoreSize()).isLessThan(body.length / 10);
            });
  }

  @Test
  void largeProperties() throws Exception {
    assertPaddingSurvives(withPropertyBytes(30_000), sandbox.uniqueName());
  }

  @Test
  void longestGroupName() throws Exception {
    sandbox.send(topic, List.of("named"));

    assertThat(texts(failToTheEnd(longestName()))).containsOnly("named");
  }

  @Test
  @KeelOnly
  void propertiesAtTheLimit() throws Exception {
    assertPaddingSurvives(withPropertyBytes(KEEL_PROPERTY_BYTES), longestName());
  }

  @Test
  @KeelOnly
  void propertiesOverTheLimitAreRefusedAtTheStart() {
    assertRefused(
        Codes.ILLEGAL_MESSAGE,
        () -> sandbox.send(withPropertyBytes(KEEL_PROPERTY_BYTES + 1), topic.queue(0)));
  }

  private String longestName() {
    return (sandbox.uniqueName() + "g".repeat(120)).substring(0, 120);
  }

  /** A message whose properties take exactly {@code size} bytes on the wire. */
  private Message withPropertyBytes(int size) {
    Message message = topic.message("padded");
    MessageClientIDSetter.setUniqID(message);
    message.putUserProperty("padding", "x");
    int missing = size - MessageDecoder.messageProperties2String(message.getProperties()).length();
    message.putUserProperty("padding", "x".repeat(1 + missing));
    return message;
  }

  private void assertPaddingSurvives(Message message, String group) throws Exception {
    sandbox.send(message, topic.queue(0));

    assertThat(failToTheEnd(group))
        .extracting(copy -> copy.getProperty("padding"))
        .containsOnly(message.getProperty("padding"));
  }

  /** Fails the topic's one message twice, and returns its retry and its dead letter. */
  private List<MessageExt> failToTheEnd(String group) throws Exception {
    Deliveries deliveries = Deliveries.failing(message -> true);
    Member member =
        sandbox.newMember(
            group,
            topic,
            consumer -> {
              deliveries.listenConcurrently(consumer);
              consumer.setMaxReconsumeTimes(1);
            });
    MessageExt dead = sandbox.awaitDeadLetters(group).get(0);
    List<Delivery> tries = deliveries.await(2);
    assertThat(tries).extracting(Delivery::reconsumeTimes).containsExactly(0, 1);
    // A client whose send-back is refused sends a copy of its own, which would hide the refusal.
    assertThat(member.wire().count(Codes.SEND)).as("copies sent by the consumer").isZero();
    return List.of(tries.get(1).message(), dead);
  }
}
