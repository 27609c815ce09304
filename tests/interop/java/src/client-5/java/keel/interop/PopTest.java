package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static keel.interop.fixture.Messages.text;
import static keel.interop.fixture.Messages.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Messages;
import keel.interop.fixture.Popper;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import keel.interop.fixture.Waiting;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Leases on single messages: taking, acknowledging, changing and losing them. */
class PopTest {
  private static final Duration SHORT = Duration.ofSeconds(3);
  private static final Duration LONG = Duration.ofMinutes(5);

  @RegisterExtension final Sandbox sandbox = new Sandbox();

  private Topic topic;
  private Popper popper;

  @BeforeEach
  void createTopic() throws Exception {
    topic = sandbox.newTopic(1);
    popper = new Popper(sandbox.admin(), sandbox.uniqueName(), topic);
  }

  @Test
  void leasedMessagesAreHiddenFromTheirGroupAlone() throws Exception {
    Topic wide = sandbox.newTopic(3);
    Popper own = new Popper(sandbox.admin(), sandbox.uniqueName(), wide);
    List<String> sent = numbered("job", 9);
    sandbox.send(wide, sent);

    List<MessageExt> taken = new ArrayList<>(own.take(4, LONG));
    taken.addAll(own.take(5, LONG));

    assertThat(texts(taken)).containsExactlyInAnyOrderElementsOf(sent);
    assertThat(own.pop(32, LONG)).isEmpty();
    assertThat(texts(new Popper(sandbox.admin(), sandbox.uniqueName(), wide).take(9, LONG)))
        .containsExactlyInAnyOrderElementsOf(sent);
  }

  @Test
  void unacknowledgedMessageReturnsWithItsCountRaised() throws Exception {
    String id = sandbox.send(topic, List.of("done", "dropped")).get(1).getMsgId();
    long startMs = System.currentTimeMillis();
    List<MessageExt> first = popper.take(2, SHORT);
    popper.ack(first.get(0));

    MessageExt second = popper.take(1, SHORT).get(0);
    long secondAtMs = System.currentTimeMillis();
    MessageExt third = popper.take(1, LONG).get(0);

    assertThat(secondAtMs - startMs).isGreaterThanOrEqualTo(SHORT.toMillis());
    assertThat(List.of(first.get(1), second, third))
        .extracting(MessageExt::getTopic, MessageExt::getMsgId, MessageExt::getReconsumeTimes)
        .containsExactly(
            tuple(topic.name(), id, 0), tuple(topic.name(), id, 1), tuple(topic.name(), id, 2));
  }

  @Test
  void returnedMessageCanBeAcknowledged() throws Exception {
    sandbox.send(topic, List.of("done", "dropped"));
    popper.take(2, Duration.ofSeconds(1));
    List<MessageExt> returned = popper.take(2, SHORT);

    popper.ack(returned.get(0));

    assertOnlyReturns(text(returned.get(1)));
  }

  @Test
  void batchAckCoversExactlyItsMessages() throws Exception {
    sandbox.send(topic, numbered("job", 12));
    List<MessageExt> taken = new ArrayList<>(popper.take(12, SHORT));
    // In the second byte of the bitmap.
    taken.remove(10);

    popper.ackTogether(taken);

    assertOnlyReturns("job-10");
  }

  @Test
  void leaseCanBeExtended() throws Exception {
    sandbox.send(topic, List.of("extended", "dropped"));

    popper.changeLease(popper.take(2, SHORT).get(0), LONG);

    assertOnlyReturns("dropped");
  }

  @Test
  void leaseCanBeShortenedAndAcknowledgedByItsNewHandle() throws Exception {
    sandbox.send(topic, List.of("done", "dropped"));
    List<MessageExt> taken = popper.take(2, LONG);

    popper.changeLease(taken.get(0), SHORT);
    popper.changeLease(taken.get(1), SHORT);
    popper.ack(taken.get(0));

    assertOnlyReturns("dropped");
  }

  @Test
  void ackWithAnOutdatedHandleChangesNothing() throws Exception {
    sandbox.send(topic, List.of("contested"));
    MessageExt outdated = popper.take(1, Duration.ofSeconds(1)).get(0);
    popper.take(1, SHORT);

    popper.ack(outdated);

    assertOnlyReturns("contested");
  }

  @Test
  void popFiltersByTagAndBySql() throws Exception {
    for (String tag : List.of("red", "green", "blue")) {
      sandbox.send(topic.tagged(tag, tag), topic.queue(0));
    }
    Popper bySql =
        new Popper(sandbox.admin(), sandbox.uniqueName(), topic)
            .selecting(MessageSelector.bySql("TAGS = 'blue'"));

    assertThat(texts(popper.selecting(MessageSelector.byTag("green")).take(1, LONG)))
        .containsExactly("green");
    assertThat(texts(bySql.take(1, LONG))).containsExactly("blue");
  }

  @Test
  void waitingPopWakesForANewMessage() throws Exception {
    CompletableFuture<List<MessageExt>> waiting = popper.longPoll(1, LONG, LONG);
    // A later pop has been held and has given up, so the first is being held too.
    assertThat(popper.pop(1, LONG)).isEmpty();
    assertThat(waiting).isNotDone();

    sandbox.send(topic, List.of("wake"));

    assertThat(waiting.thenApply(Messages::texts))
        .succeedsWithin(Waiting.PATIENCE)
        .isEqualTo(List.of("wake"));
  }

  @Test
  void waitingPopWakesWhenALeaseEnds() throws Exception {
    sandbox.send(topic, List.of("dropped"));
    popper.take(1, Duration.ofSeconds(1));

    assertThat(popper.longPoll(1, LONG, LONG).thenApply(Messages::texts))
        .succeedsWithin(Waiting.PATIENCE)
        .isEqualTo(List.of("dropped"));
  }

  /** Apache's broker serves a copy from a retry topic. */
  @Test
  @KeelOnly
  void messageReturnsFromItsOriginalQueueAndOffset() throws Exception {
    Topic wide = sandbox.newTopic(3);
    Popper own = new Popper(sandbox.admin(), sandbox.uniqueName(), wide);
    sandbox.send(wide.message("held"), wide.queue(2));
    own.take(1, LONG);
    SendResult sent = sandbox.send(wide.message("dropped"), wide.queue(2));
    own.take(1, Duration.ofSeconds(1));

    assertThat(own.take(1, LONG))
        .extracting(MessageExt::getMsgId, MessageExt::getQueueId, MessageExt::getQueueOffset)
        .containsExactly(tuple(sent.getMsgId(), 2, 1L));
  }

  private void assertOnlyReturns(String text) throws Exception {
    assertThat(texts(popper.take(1, LONG))).containsExactly(text);
    assertThat(texts(popper.pop(32, LONG))).isEmpty();
  }
}
