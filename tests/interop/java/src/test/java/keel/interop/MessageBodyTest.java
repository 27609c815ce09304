package keel.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import keel.interop.fixture.BrokerSettings;
import keel.interop.fixture.ClientVersion;
import keel.interop.fixture.Codes;
import keel.interop.fixture.Messages;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.compression.CompressionType;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.sysflag.MessageSysFlag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Bodies of every size arrive unchanged, compressed or not. */
class MessageBodyTest {
  private static final int LIMIT = BrokerSettings.DEFAULT.maxMessageBytes();

  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @ParameterizedTest
  @ValueSource(ints = {1, 1024, 65_537, 1 << 20, 4 << 20})
  void uncompressedBodyArrivesUnchanged(int size) throws Exception {
    byte[] body = Messages.incompressible(size);

    MessageExt received = roundTrip(uncompressingProducer(), body);

    assertThat(received.getBody()).isEqualTo(body);
    assertThat(received.getStoreSize()).isGreaterThan(size);
  }

  @ParameterizedTest
  @EnumSource
  void compressedBodyStaysCompressedUntilTheConsumer(CompressionType type) throws Exception {
    byte[] body = Messages.compressible(LIMIT);

    MessageExt received =
        roundTrip(
            sandbox.newProducer(producer -> ClientVersion.compressWith(producer, type)), body);

    assertThat(received.getBody()).isEqualTo(body);
    assertThat(received.getStoreSize()).isLessThan(LIMIT / 10);
    assertThat(MessageSysFlag.getCompressionType(received.getSysFlag())).isEqualTo(type);
  }

  @Test
  void bodyThatGrowsUnderCompressionArrivesUnchanged() throws Exception {
    byte[] body = Messages.incompressible(LIMIT - 8192);

    assertThat(roundTrip(sandbox.producer(), body).getBody()).isEqualTo(body);
  }

  @Test
  void bodyOverTheLimitIsRefusedAndLeavesNoGap() throws Exception {
    Topic topic = sandbox.newTopic(1);
    DefaultMQProducer producer = uncompressingProducer();
    producer.setMaxMessageSize(2 * LIMIT);

    assertThatExceptionOfType(MQBrokerException.class)
        .isThrownBy(() -> producer.send(new Message(topic.name(), new byte[LIMIT + 1])))
        .extracting(MQBrokerException::getResponseCode)
        .isEqualTo(Codes.ILLEGAL_MESSAGE);

    assertThat(producer.send(topic.message("small")).getQueueOffset()).isZero();
  }

  private DefaultMQProducer uncompressingProducer() throws Exception {
    return sandbox.newProducer(
        producer -> producer.setCompressMsgBodyOverHowmuch(Integer.MAX_VALUE));
  }

  private MessageExt roundTrip(DefaultMQProducer producer, byte[] body) throws Exception {
    Topic topic = sandbox.newTopic(1);
    producer.send(new Message(topic.name(), body));
    return sandbox.newPuller().read(topic.queue(0), 1).get(0);
  }
}
