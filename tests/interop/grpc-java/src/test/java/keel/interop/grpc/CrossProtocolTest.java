package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.message;
import static keel.interop.grpc.fixture.Messages.noise;
import static org.assertj.core.api.Assertions.assertThat;

import apache.rocketmq.v2.Code;
import apache.rocketmq.v2.Encoding;
import apache.rocketmq.v2.SystemProperties;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.GZIPOutputStream;
import keel.interop.grpc.fixture.Sandbox;
import keel.interop.grpc.fixture.Wire;
import org.apache.rocketmq.client.apis.message.MessageBuilder;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.SendReceipt;
import org.apache.rocketmq.client.java.message.MessageViewImpl;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.compression.CompressionType;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A message sent over one protocol arrives whole over the other. */
class CrossProtocolTest {
  private static final Map<String, String> PROPERTIES = Map.of("city", "杭州", "formula", "a=b c");

  @RegisterExtension final Sandbox sandbox = Sandbox.with("[topics.events]\nqueues = 1");

  /** The first body is too small for the producer to compress. */
  @ParameterizedTest
  @CsvSource({"ZLIB, 100", "ZLIB, 200000", "LZ4, 200000", "ZSTD, 200000"})
  void remotingToGrpc(CompressionType compression, int size) throws Exception {
    var sent = new org.apache.rocketmq.common.message.Message("events", "greeting", noise(size));
    sent.setKeys(List.of("k1", "k2"));
    PROPERTIES.forEach(sent::putUserProperty);
    SendResult result = sandbox.remoting().producer(compression).send(sent);

    MessageViewImpl view =
        (MessageViewImpl) sandbox.clients().receiver("readers", "events").takeOne();

    assertThat(view.getMessageId()).hasToString(result.getMsgId());
    assertThat(view.getBody().mismatch(ByteBuffer.wrap(noise(size))))
        .as("first difference")
        .isEqualTo(-1);
    assertThat(view.isCorrupted()).as("digest mismatch").isFalse();
    assertThat(view.getTag()).contains("greeting");
    assertThat(view.getKeys()).containsExactlyInAnyOrder("k1", "k2");
    assertThat(view.getProperties()).isEqualTo(PROPERTIES);
  }

  @Test
  void grpcToRemoting() throws Exception {
    byte[] body = noise(200_000);
    MessageBuilder sent = message("events", body).setTag("greeting").setKeys("k1", "k2");
    PROPERTIES.forEach(sent::addProperty);

    SendReceipt receipt = sandbox.clients().producer("events").send(sent.build());

    assertArrivesOverRemoting(receipt.getMessageId().toString(), body);
  }

  /** The Java producer never compresses. The schema says gzip, and the C++ client sends zlib. */
  @ParameterizedTest
  @ValueSource(strings = {"gzip", "zlib"})
  void compressedGrpcToBothProtocols(String format) throws Exception {
    byte[] body = noise(200_000);
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    try (OutputStream out =
        format.equals("gzip") ? new GZIPOutputStream(packed) : new DeflaterOutputStream(packed)) {
      out.write(body);
    }
    SystemProperties.Builder system =
        Wire.properties()
            .setBodyEncoding(Encoding.GZIP)
            .setTag("greeting")
            .addKeys("k1")
            .addKeys("k2");

    assertThat(sandbox.wire().send("events", system, PROPERTIES, packed.toByteArray()).getCode())
        .isEqualTo(Code.OK);

    assertArrivesOverRemoting(system.getMessageId(), body);
    MessageView view = sandbox.clients().receiver("readers", "events").takeOne();
    assertThat(view.getBody().mismatch(ByteBuffer.wrap(body))).as("first difference").isEqualTo(-1);
  }

  private void assertArrivesOverRemoting(String id, byte[] body) throws Exception {
    MessageExt received = sandbox.remoting().firstMessage("events");

    assertThat(received.getMsgId()).isEqualTo(id);
    assertThat(Arrays.mismatch(received.getBody(), body)).as("first difference").isEqualTo(-1);
    assertThat(received.getTags()).isEqualTo("greeting");
    assertThat(received.getKeys().split(" ")).containsExactlyInAnyOrder("k1", "k2");
    assertThat(received.getProperties()).containsAllEntriesOf(PROPERTIES);
  }
}
