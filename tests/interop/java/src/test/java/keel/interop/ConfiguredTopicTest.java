package keel.interop;

import static keel.interop.fixture.Messages.texts;
import static keel.interop.fixture.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import keel.interop.fixture.BrokerSettings;
import keel.interop.fixture.Codes;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Topics that Keel's configuration declares. */
@KeelOnly
class ConfiguredTopicTest {
  @RegisterExtension
  final Sandbox sandbox =
      new Sandbox(
          BrokerSettings.keelWith(
              """
      [topics.orders]
      queues = 3
      message_type = "fifo"
      """));

  @Test
  void topicHasItsQueuesAndItsType() throws Exception {
    Topic topic = sandbox.admin().awaitTopic("orders", 3);
    Message ordered = topic.message("ordered");
    MessageAccessor.putProperty(ordered, "__SHARDINGKEY", "customer-1");

    assertRefused(
        Codes.ILLEGAL_MESSAGE, () -> sandbox.send(topic.message("plain"), topic.queue(2)));
    sandbox.send(ordered, topic.queue(2));

    assertThat(texts(sandbox.newPuller().read(topic.queue(2), 1))).containsExactly("ordered");
  }
}
