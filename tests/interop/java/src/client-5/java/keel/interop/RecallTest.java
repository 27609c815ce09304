package keel.interop;

import static keel.interop.fixture.Messages.texts;
import static keel.interop.fixture.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import keel.interop.fixture.Codes;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageClientIDSetter;
import org.apache.rocketmq.common.producer.RecallMessageHandle;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Taking back a timer message before it is due. */
class RecallTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  private Topic topic;

  @BeforeEach
  void createTopic() throws Exception {
    topic = sandbox.newTopic(1);
  }

  @Test
  void recalledMessageNeverArrives() throws Exception {
    SendResult regretted = sendAfter(4000, "regretted");
    sendAfter(5500, "kept");

    assertThat(recall(regretted.getRecallHandle())).isEqualTo(regretted.getMsgId());

    assertThat(texts(sandbox.newPuller().read(topic.queue(0), 1))).containsExactly("kept");
  }

  @Test
  void handleIsOnlyGoodForItsOwnTopic() throws Exception {
    Topic other = sandbox.newTopic(1);
    String handle = sendAfter(60_000, "pending").getRecallHandle();

    assertRefused(
        Codes.ILLEGAL_OPERATION, () -> sandbox.producer().recallMessage(other.name(), handle));
  }

  @Test
  @KeelOnly
  void deliveredMessageCannotBeRecalled() throws Exception {
    SendResult sent = sendAfter(200, "gone");
    sandbox.admin().awaitMaxOffset(topic.queue(0), 1);

    assertRefused(Codes.ILLEGAL_OPERATION, () -> recall(sent.getRecallHandle()));
  }

  @Test
  @KeelOnly
  void unknownMessageCannotBeRecalled() throws Exception {
    var real =
        (RecallMessageHandle.HandleV1)
            RecallMessageHandle.decodeHandle(sendAfter(60_000, "pending").getRecallHandle());
    String unknown =
        RecallMessageHandle.HandleV1.buildHandle(
            real.getTopic(),
            real.getBrokerName(),
            real.getTimestampStr(),
            MessageClientIDSetter.createUniqID());

    assertRefused(Codes.ILLEGAL_OPERATION, () -> recall(unknown));
  }

  private SendResult sendAfter(long delayMs, String text) throws Exception {
    Message message = topic.message(text);
    message.setDelayTimeMs(delayMs);
    return sandbox.send(message, topic.queue(0));
  }

  private String recall(String handle) throws Exception {
    return sandbox.producer().recallMessage(topic.name(), handle);
  }
}
