package keel.interop;

import static keel.interop.fixture.Messages.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import java.util.List;
import keel.interop.fixture.BrokerSettings;
import keel.interop.fixture.Codes;
import keel.interop.fixture.Puller;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A second broker, with auto-creation off and a small message limit. */
class StrictBrokerTest {
  private static final int LIMIT = 2048;

  @RegisterExtension final Sandbox sandbox = new Sandbox(new BrokerSettings(false, LIMIT));

  @Test
  void sendNeedsAnExistingTopic() throws Exception {
    Topic topic = new Topic(sandbox.uniqueName(), 1);

    assertThatExceptionOfType(MQClientException.class)
        .isThrownBy(() -> sandbox.producer().send(topic.message("early")));
    assertThat(sandbox.admin().routedQueues(topic.name())).isZero();

    sandbox.admin().putTopic(topic.name(), 1);
    assertThat(sandbox.producer().send(topic.message("late")).getQueueOffset()).isZero();
  }

  @Test
  void pullNeedsAnExistingGroup() throws Exception {
    Topic topic = sandbox.newTopic(1);
    String group = sandbox.uniqueName();
    Puller puller = sandbox.newPuller(group);
    sandbox.send(topic, List.of("guarded"));

    assertThatExceptionOfType(MQBrokerException.class)
        .isThrownBy(() -> puller.pull(topic.queue(0), "*", 0, 1))
        .extracting(MQBrokerException::getResponseCode)
        .isEqualTo(Codes.NO_SUCH_GROUP);

    sandbox.admin().createGroup(group);
    assertThat(texts(puller.read(topic.queue(0), 1))).containsExactly("guarded");
  }

  @Test
  void configuredSizeLimitIsExact() throws Exception {
    Topic topic = sandbox.newTopic(1);

    sandbox.send(new Message(topic.name(), new byte[LIMIT]), topic.queue(0));

    assertThatExceptionOfType(MQBrokerException.class)
        .isThrownBy(
            () -> sandbox.send(new Message(topic.name(), new byte[LIMIT + 1]), topic.queue(0)))
        .extracting(MQBrokerException::getResponseCode)
        .isEqualTo(Codes.ILLEGAL_MESSAGE);
  }
}
