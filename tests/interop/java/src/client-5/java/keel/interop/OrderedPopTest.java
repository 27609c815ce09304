package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static keel.interop.fixture.Messages.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import keel.interop.fixture.Messages;
import keel.interop.fixture.Popper;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import keel.interop.fixture.Waiting;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Ordered POP, where a queue gives nothing more until its leased messages are acknowledged. */
class OrderedPopTest {
  private static final Duration LONG = Duration.ofMinutes(5);

  @RegisterExtension final Sandbox sandbox = new Sandbox();

  private Popper popper;

  @BeforeEach
  void sendFourSteps() throws Exception {
    Topic topic = sandbox.newTopic(1);
    popper = new Popper(sandbox.admin(), sandbox.uniqueName(), topic).ordered();
    sandbox.send(topic, numbered("step", 4));
    sandbox.admin().awaitMaxOffset(topic.queue(0), 4);
  }

  @Test
  void queueIsBlockedUntilAllOfItsLeasesAreAcknowledged() throws Exception {
    List<MessageExt> first = popper.take(2, LONG);
    assertThat(texts(first)).containsExactly("step-0", "step-1");
    assertThat(popper.pop(2, LONG)).isEmpty();

    popper.ack(first.get(0));
    assertThat(popper.pop(2, LONG)).isEmpty();

    popper.ack(first.get(1));
    assertThat(texts(popper.take(2, LONG))).containsExactly("step-2", "step-3");
  }

  @Test
  void expiredMessagesReturnBeforeLaterOnes() {
    popper.take(2, Duration.ofSeconds(1));

    assertThat(popper.take(2, LONG))
        .extracting(Messages::text, MessageExt::getReconsumeTimes)
        .containsExactly(tuple("step-0", 1), tuple("step-1", 1));
  }

  @Test
  void waitingPopWakesWhenTheQueueIsUnblocked() throws Exception {
    MessageExt blocker = popper.take(1, LONG).get(0);
    CompletableFuture<List<MessageExt>> waiting = popper.longPoll(1, LONG, LONG);
    assertThat(popper.pop(1, LONG)).isEmpty();
    assertThat(waiting).isNotDone();

    popper.ack(blocker);

    assertThat(waiting.thenApply(Messages::texts))
        .succeedsWithin(Waiting.PATIENCE)
        .isEqualTo(List.of("step-1"));
  }
}
