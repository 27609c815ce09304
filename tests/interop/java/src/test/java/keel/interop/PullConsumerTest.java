package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static keel.interop.fixture.Messages.texts;
import static keel.interop.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import keel.interop.fixture.Puller;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.consumer.PullResult;
import org.apache.rocketmq.client.consumer.PullStatus;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Single pulls, their statuses, and the offset requests around them. */
class PullConsumerTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  private final List<String> sent = numbered("pull", 10);
  private Topic topic;
  private MessageQueue queue;
  private String group;
  private Puller puller;

  @BeforeEach
  void fillOneQueue() throws Exception {
    topic = sandbox.newTopic(1);
    queue = topic.queue(0);
    group = sandbox.uniqueName();
    sandbox.admin().createGroup(group);
    puller = sandbox.newPuller(group);
    sandbox.send(topic, sent);
    sandbox.admin().awaitMaxOffset(queue, 10);
  }

  @Test
  void pullGivesTheRequestedRangeAndTheBounds() throws Exception {
    PullResult result = puller.pull(queue, "*", 3, 4);

    assertThat(result.getPullStatus()).isEqualTo(PullStatus.FOUND);
    assertThat(texts(result.getMsgFoundList())).isEqualTo(sent.subList(3, 7));
    assertThat(result.getNextBeginOffset()).isEqualTo(7);
    assertThat(result.getMinOffset()).isZero();
    assertThat(result.getMaxOffset()).isEqualTo(10);
  }

  @ParameterizedTest
  @CsvSource({"10, NO_NEW_MSG", "99, OFFSET_ILLEGAL"})
  void pullAtOrPastTheEndPointsToTheEnd(long offset, PullStatus status) throws Exception {
    PullResult result = puller.pull(queue, "*", offset, 32);

    assertThat(result.getPullStatus()).isEqualTo(status);
    assertThat(result.getNextBeginOffset()).isEqualTo(10);
  }

  @Test
  void commitMayMoveBackwards() throws Exception {
    puller.commit(queue, 8);
    assertThat(sandbox.admin().committedOffset(group, queue)).isEqualTo(8);

    puller.commit(queue, 3);
    assertThat(sandbox.admin().committedOffset(group, queue)).isEqualTo(3);
  }

  @Test
  void offsetsAreFoundByBoundAndByTime() throws Exception {
    List<MessageExt> stored = puller.read(queue, 10);
    long gap = stored.get(9).getStoreTimestamp() + 1;
    eventually(() -> assertThat(System.currentTimeMillis()).isGreaterThan(gap));
    sandbox.send(topic, List.of("after-the-gap", "last"));
    sandbox.admin().awaitMaxOffset(queue, 12);

    assertThat(puller.minOffset(queue)).isZero();
    assertThat(puller.maxOffset(queue)).isEqualTo(12);
    assertThat(puller.earliestStoreTime(queue)).isEqualTo(stored.get(0).getStoreTimestamp());
    assertThat(puller.offsetAt(queue, 1)).isZero();
    assertThat(puller.offsetAt(queue, gap)).isEqualTo(10);
    assertThat(puller.offsetAt(queue, gap + Duration.ofDays(1).toMillis())).isEqualTo(12);
  }
}
