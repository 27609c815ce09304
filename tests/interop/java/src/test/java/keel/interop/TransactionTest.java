package keel.interop;

import static keel.interop.fixture.Messages.compressible;
import static keel.interop.fixture.Messages.texts;
import static keel.interop.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.util.List;
import java.util.Map;
import keel.interop.fixture.BrokerSettings;
import keel.interop.fixture.Inbox;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Messages;
import keel.interop.fixture.Puller;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import keel.interop.fixture.Transactor;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Half messages, their decisions and the broker's check-backs. */
class TransactionTest {
  private static final LocalTransactionState COMMIT = LocalTransactionState.COMMIT_MESSAGE;
  private static final LocalTransactionState ROLLBACK = LocalTransactionState.ROLLBACK_MESSAGE;
  private static final LocalTransactionState UNDECIDED = LocalTransactionState.UNKNOW;

  @RegisterExtension final Sandbox sandbox = new Sandbox();

  private Topic topic;
  private String group;
  private Inbox inbox;

  @BeforeEach
  void startListening() throws Exception {
    topic = sandbox.newTopic(1);
    group = sandbox.uniqueName();
    inbox = sandbox.newMember(sandbox.uniqueName(), topic).inbox();
  }

  @Test
  void commitDeliversTheMessageAsItWasSent() throws Exception {
    Message message = new Message(topic.name(), "red", "invoice-7", compressible(10_000));
    message.putUserProperty("color", "green");

    SendResult sent = answering(UNDECIDED).send(message, COMMIT);

    eventually(() -> assertThat(inbox.messages()).hasSize(1));
    MessageExt received = inbox.messages().get(0);
    assertThat(received.getBody()).isEqualTo(compressible(10_000));
    assertThat(received.getMsgId()).isEqualTo(sent.getMsgId());
    assertThat(received.getProperties())
        .containsAllEntriesOf(Map.of("TAGS", "red", "KEYS", "invoice-7", "color", "green"));
    assertThat(received.getProperty("TRAN_MSG")).isEqualTo("true");
    assertThat(received.getTransactionId()).isEqualTo(sent.getMsgId());
  }

  @Test
  void onlyTheUndecidedAreCheckedAndRollbackDeliversNothing() throws Exception {
    Transactor producer = answering(COMMIT);

    producer.send(topic.message("rolled back"), ROLLBACK);
    producer.send(topic.message("committed"), COMMIT);
    producer.send(topic.message("checked"), UNDECIDED);

    assertThat(inbox.await(List.of("checked"))).containsExactly("committed", "checked");
    assertThat(texts(producer.checks())).containsOnly("checked");
  }

  @Test
  void checkCanRollBack() throws Exception {
    Transactor refuser = answering(ROLLBACK);
    refuser.send(topic.message("refused"), UNDECIDED);
    eventually(() -> assertThat(refuser.checks()).isNotEmpty());

    // Had the answer been ignored, the first message would use up its checks before this one does.
    Transactor witness = new Transactor(sandbox, sandbox.uniqueName(), topic, UNDECIDED);
    witness.send(topic.message("witness"), UNDECIDED);
    eventually(() -> assertThat(witness.checks()).hasSize(BrokerSettings.TRANSACTION_MAX_CHECKS));

    assertThat(refuser.checks()).hasSizeLessThan(BrokerSettings.TRANSACTION_MAX_CHECKS);
    sandbox.send(topic, List.of("last"));
    assertThat(inbox.await(List.of("last"))).containsExactly("last");
  }

  @Test
  void anotherProducerOfTheGroupIsAskedWhenTheSenderIsGone() throws Exception {
    Transactor standby = answering(COMMIT);
    Transactor sender = answering(UNDECIDED);

    SendResult sent = sender.send(topic.message("orphan"), UNDECIDED);
    sender.shutdown();

    assertThat(inbox.await(List.of("orphan"))).containsExactly("orphan");
    assertThat(standby.checks())
        .extracting(MessageExt::getTopic, MessageExt::getTransactionId, Messages::text)
        .containsOnly(tuple(topic.name(), sent.getMsgId(), "orphan"));
  }

  @Test
  void immunityPostponesTheFirstCheck() throws Exception {
    Message message = topic.message("patient");
    message.putUserProperty("CHECK_IMMUNITY_TIME_IN_SECONDS", "2");
    Transactor producer = answering(COMMIT);
    long sentAtMs = System.currentTimeMillis();

    producer.send(message, UNDECIDED);

    eventually(() -> assertThat(producer.checks()).isNotEmpty());
    assertThat(System.currentTimeMillis() - sentAtMs).isGreaterThanOrEqualTo(2000);
  }

  @Test
  void neverDecidedMessageIsSetAsideWhereItCanBeRead() throws Exception {
    Transactor producer = answering(UNDECIDED);
    Puller puller = sandbox.newPuller();

    producer.send(topic.message("abandoned"), UNDECIDED);

    MessageQueue setAside = sandbox.admin().awaitTopic("TRANS_CHECK_MAX_TIME_TOPIC", 1).queue(0);
    eventually(
        () ->
            assertThat(puller.read(setAside, 0))
                .extracting(message -> message.getProperty("REAL_TOPIC"), Messages::text)
                .containsOnlyOnce(tuple(topic.name(), "abandoned")));
    assertThat(producer.checks()).hasSize(BrokerSettings.TRANSACTION_MAX_CHECKS);
    sandbox.send(topic, List.of("last"));
    assertThat(inbox.await(List.of("last"))).containsExactly("last");
  }

  @Test
  @KeelOnly
  void firstDecisionWins() throws Exception {
    Transactor producer = answering(COMMIT);

    producer.sendAndDecide("commit, rollback", COMMIT, ROLLBACK);
    producer.sendAndDecide("rollback, commit", ROLLBACK, COMMIT);
    producer.sendAndDecide("commit, commit", COMMIT, COMMIT);
    producer.sendAndDecide("checked", UNDECIDED);

    assertThat(inbox.await(List.of("checked")))
        .containsExactly("commit, rollback", "commit, commit", "checked");
  }

  private Transactor answering(LocalTransactionState answer) throws Exception {
    return new Transactor(sandbox, group, topic, answer);
  }
}
