package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.bodies;
import static keel.interop.grpc.fixture.Messages.message;
import static keel.interop.grpc.fixture.Messages.text;
import static keel.interop.grpc.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import keel.interop.grpc.fixture.Receiver;
import keel.interop.grpc.fixture.Sandbox;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.SendReceipt;
import org.apache.rocketmq.client.apis.producer.Transaction;
import org.apache.rocketmq.client.apis.producer.TransactionChecker;
import org.apache.rocketmq.client.apis.producer.TransactionResolution;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Half messages, decided by their producer or by a check. */
class TransactionTest {
  private static final TransactionChecker UNDECIDED = view -> TransactionResolution.UNKNOWN;

  @RegisterExtension
  final Sandbox sandbox =
      Sandbox.with(
          """
      [topics.payments]
      queues = 1
      message_type = "transaction"
      """);

  @Test
  void messageIsHiddenUntilItsCommit() throws Exception {
    Producer producer = sandbox.clients().producer("payments", UNDECIDED);
    Receiver receiver = sandbox.clients().receiver("readers", "payments");
    Transaction slow = begin(producer, "slow");

    begin(producer, "quick").commit();
    assertThat(bodies(receiver.drainUntil("quick"))).containsExactly("quick");

    slow.commit();
    assertThat(bodies(receiver.drainUntil("slow"))).containsExactly("slow");
  }

  @Test
  void rolledBackMessageIsNeitherCheckedNorDelivered() throws Exception {
    AtomicBoolean decided = new AtomicBoolean();
    // Were the rollback lost, this checker would commit the message.
    Producer producer =
        sandbox
            .clients()
            .producer(
                "payments",
                view ->
                    decided.get() ? TransactionResolution.COMMIT : TransactionResolution.UNKNOWN);

    begin(producer, "rolled back").rollback();
    decided.set(true);
    begin(producer, "orphan");

    assertThat(bodies(sandbox.clients().receiver("readers", "payments").drainUntil("orphan")))
        .containsExactly("orphan");
  }

  @Test
  void orphanIsCheckedUntilItsProducerCommits() throws Exception {
    List<MessageView> checks = new CopyOnWriteArrayList<>();
    Producer producer =
        sandbox
            .clients()
            .producer(
                "payments",
                view -> {
                  checks.add(view);
                  return checks.size() < 2
                      ? TransactionResolution.UNKNOWN
                      : TransactionResolution.COMMIT;
                });
    SendReceipt receipt =
        producer.send(
            message("payments", "orphan").setTag("t").addProperty("order", "7").build(),
            producer.beginTransaction());

    MessageView delivered = sandbox.clients().receiver("readers", "payments").takeOne();

    assertThat(checks).hasSizeGreaterThanOrEqualTo(2);
    assertThat(List.of(checks.get(0), delivered))
        .allSatisfy(
            view -> {
              assertThat(view.getMessageId()).isEqualTo(receipt.getMessageId());
              assertThat(view.getTopic()).isEqualTo("payments");
              assertThat(text(view)).isEqualTo("orphan");
              assertThat(view.getTag()).contains("t");
              assertThat(view.getProperties()).containsEntry("order", "7");
            });
  }

  @Test
  void orphanIsDroppedWhenItsCheckRollsBack() throws Exception {
    Set<String> checked = ConcurrentHashMap.newKeySet();
    Producer producer =
        sandbox
            .clients()
            .producer(
                "payments",
                view -> {
                  checked.add(text(view));
                  return text(view).equals("kept")
                      ? TransactionResolution.COMMIT
                      : TransactionResolution.ROLLBACK;
                });

    begin(producer, "dropped");
    eventually(() -> assertThat(checked).contains("dropped"));
    begin(producer, "kept");

    assertThat(bodies(sandbox.clients().receiver("readers", "payments").drainUntil("kept")))
        .containsExactly("kept");
  }

  @Test
  void anotherProducerOfTheTopicRecoversAnOrphan() throws Exception {
    try (Producer gone = sandbox.clients().producer("payments", UNDECIDED)) {
      begin(gone, "orphan");
    }

    sandbox.clients().producer("payments", view -> TransactionResolution.COMMIT);

    assertThat(text(sandbox.clients().receiver("readers", "payments").takeOne()))
        .isEqualTo("orphan");
  }

  private static Transaction begin(Producer producer, String body) throws ClientException {
    Transaction transaction = producer.beginTransaction();
    producer.send(message("payments", body).build(), transaction);
    return transaction;
  }
}
