package keel.interop;

import static keel.interop.fixture.Messages.texts;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import keel.interop.fixture.Puller;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.consumer.PullResult;
import org.apache.rocketmq.client.consumer.PullStatus;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A pull at the end of a queue is held until there is something to say. */
class LongPollingTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @Test
  void heldPullWakesOnArrival() throws Exception {
    Topic topic = sandbox.newTopic(1);
    MessageQueue queue = topic.queue(0);
    Puller puller = sandbox.newPuller();

    // Several rounds, so that a broker which only sweeps every 5 s cannot pass by luck.
    for (int offset = 0; offset < 5; offset++) {
      CompletableFuture<PullResult> held = puller.longPoll(queue, offset, Duration.ofSeconds(20));
      // This request follows the pull on one connection, and must not be stuck behind it.
      assertThat(puller.maxOffset(queue)).isEqualTo(offset);
      assertThat(held).isNotDone();

      sandbox.send(topic, List.of("wake-" + offset));

      assertThat(texts(held.get(3, TimeUnit.SECONDS).getMsgFoundList()))
          .containsExactly("wake-" + offset);
    }
  }

  @Test
  void heldPullEndsEmptyWhenItsTimeIsUp() throws Exception {
    Topic topic = sandbox.newTopic(1);
    Puller puller = sandbox.newPuller();
    Duration hold = Duration.ofSeconds(2);
    long start = System.nanoTime();

    PullResult result = puller.longPoll(topic.queue(0), 0, hold).get();

    assertThat(result.getPullStatus()).isEqualTo(PullStatus.NO_NEW_MSG);
    // The broker's clock counts whole milliseconds.
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(hold.minusMillis(10));
  }
}
