package keel.interop;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.UtilAll;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageClientExt;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.remoting.protocol.SerializeType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the producer sets, and what the broker adds, reaches the consumer. */
class MessageFieldsTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @ParameterizedTest
  @EnumSource
  void producerFieldsArriveWhole(SerializeType headers) throws Exception {
    sandbox.useHeaders(headers);
    Topic topic = sandbox.newTopic(1);
    Map<String, String> properties =
        Map.of(
            "plain", "value",
            "escaped", "\"quotes\" \\ / \t\r\n {a:1}",
            "città", "订单 \uD83D\uDE80",
            "long", "x".repeat(20_000));
    Message message = topic.tagged("已付", "body");
    message.setKeys(List.of("order-1", "customer-2"));
    message.setFlag(Integer.MIN_VALUE + 5);
    properties.forEach(message::putUserProperty);

    sandbox.send(message, topic.queue(0));

    MessageExt received = sandbox.newPuller().read(topic.queue(0), 1).get(0);
    assertThat(received.getTopic()).isEqualTo(topic.name());
    assertThat(received.getTags()).isEqualTo("已付");
    assertThat(received.getKeys()).isEqualTo("order-1 customer-2");
    assertThat(received.getFlag()).isEqualTo(Integer.MIN_VALUE + 5);
    assertThat(received.getProperties()).containsAllEntriesOf(properties);
  }

  @Test
  void brokerFieldsMatchTheSendResult() throws Exception {
    Topic topic = sandbox.newTopic(3);
    sandbox.send(topic.message("first"), topic.queue(2));
    Message message = topic.message("second");

    long before = System.currentTimeMillis();
    SendResult result = sandbox.send(message, topic.queue(2));
    long after = System.currentTimeMillis();

    MessageClientExt received =
        (MessageClientExt) sandbox.newPuller().read(topic.queue(2), 2).get(1);
    assertThat(received.getMsgId()).isEqualTo(result.getMsgId());
    assertThat(received.getOffsetMsgId()).isEqualTo(result.getOffsetMsgId());
    assertThat(received.getQueueId()).isEqualTo(2);
    assertThat(received.getQueueOffset()).isEqualTo(1);
    assertThat(received.getReconsumeTimes()).isZero();
    assertThat(received.getBodyCRC()).isEqualTo(UtilAll.crc32(message.getBody()));
    assertThat(received.getBornTimestamp()).isBetween(before, after);
    assertThat(received.getStoreTimestamp()).isBetween(before, after);
    assertThat(received.getBornHostString()).isEqualTo("127.0.0.1");
    assertThat(received.getStoreHost()).hasToString("/" + sandbox.admin().brokerAddress());
    assertThat(received.getProperty("CLUSTER")).isEqualTo("DefaultCluster");
  }
}
