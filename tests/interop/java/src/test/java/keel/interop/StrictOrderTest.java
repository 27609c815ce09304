package keel.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import java.util.Map;
import keel.interop.fixture.Codes;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import keel.interop.fixture.Waiting;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.impl.MQClientAPIImpl;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The name server's key-value settings, and the fixed queue lists that they give producers. */
class StrictOrderTest {
  private static final String ORDERED_TOPICS = "ORDER_TOPIC_CONFIG";
  private static final long TIMEOUT_MS = Waiting.PATIENCE.toMillis();

  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @Test
  void settingsArePutListedAndDeleted() throws Exception {
    MQClientAPIImpl api = sandbox.admin().api();
    String namespace = sandbox.uniqueName();
    api.putKVConfigValue(namespace, "kept", "old", TIMEOUT_MS);
    api.putKVConfigValue(namespace, "kept", "new", TIMEOUT_MS);
    api.putKVConfigValue(namespace, "dropped", "value", TIMEOUT_MS);

    assertThat(api.getKVConfigValue(namespace, "kept", TIMEOUT_MS)).isEqualTo("new");
    assertThat(api.getKVListByNamespace(namespace, TIMEOUT_MS).getTable())
        .isEqualTo(Map.of("kept", "new", "dropped", "value"));

    api.deleteKVConfigValue(namespace, "dropped", TIMEOUT_MS);

    assertThat(api.getKVListByNamespace(namespace, TIMEOUT_MS).getTable()).containsOnlyKeys("kept");
    assertThatExceptionOfType(MQClientException.class)
        .isThrownBy(() -> api.getKVConfigValue(namespace, "dropped", TIMEOUT_MS))
        .extracting(MQClientException::getResponseCode)
        .isEqualTo(Codes.NOT_FOUND);
  }

  @Test
  void orderedTopicFixesTheQueuesThatProducersSee() throws Exception {
    Topic topic = sandbox.newTopic(4);
    MQClientAPIImpl api = sandbox.admin().api();
    DefaultMQProducer producer = sandbox.producer();

    api.putKVConfigValue(
        ORDERED_TOPICS, topic.name(), topic.queue(0).getBrokerName() + ":2", TIMEOUT_MS);

    assertThat(producer.fetchPublishMessageQueues(topic.name()))
        .containsExactly(topic.queue(0), topic.queue(1));
    MessageQueueSelector last = (queues, message, argument) -> queues.get(queues.size() - 1);
    assertThat(producer.send(topic.message("strict"), last, null).getMessageQueue())
        .isEqualTo(topic.queue(1));

    api.deleteKVConfigValue(ORDERED_TOPICS, topic.name(), TIMEOUT_MS);

    assertThat(producer.fetchPublishMessageQueues(topic.name())).isEqualTo(topic.queues());
  }
}
