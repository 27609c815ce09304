package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.grouped;
import static keel.interop.grpc.fixture.Messages.message;
import static org.assertj.core.api.Assertions.assertThat;

import keel.interop.grpc.fixture.Sandbox;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.Transaction;
import org.apache.rocketmq.client.apis.producer.TransactionResolution;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The shipped configuration that has no Remoting, and so no admin calls to create topics. */
class GrpcOnlyTest {
  @RegisterExtension final Sandbox sandbox = Sandbox.from("conf/grpc-only.toml");

  @Test
  void newTopicTakesEveryTypeOfMessage() throws Exception {
    assertThat(sandbox.broker().addresses())
        .containsKey("grpc")
        .doesNotContainKeys("remoting", "nameserver");
    Producer producer = sandbox.clients().producer("fresh", view -> TransactionResolution.UNKNOWN);

    producer.send(message("fresh", "normal").build());
    producer.send(grouped("fresh", "fifo"));
    producer.send(
        message("fresh", "delayed").setDeliveryTimestamp(System.currentTimeMillis() + 500).build());
    Transaction transaction = producer.beginTransaction();
    producer.send(message("fresh", "committed").build(), transaction);
    transaction.commit();

    assertThat(
            sandbox
                .clients()
                .pushConsumer("readers", "fresh")
                .await("normal", "fifo", "delayed", "committed"))
        .hasSize(4);
    assertThat(sandbox.wire().route("fresh").getMessageQueuesList()).hasSize(8);
  }
}
