package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static keel.interop.fixture.Waiting.nextMillisecond;
import static org.assertj.core.api.Assertions.assertThat;

import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import keel.interop.fixture.Waiting;
import org.apache.rocketmq.common.BoundaryType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Offset by time, with the choice of side that client 5 added. */
class TimeBoundaryTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @Test
  void timeBetweenTwoMessagesFindsEitherNeighbour() throws Exception {
    Topic topic = sandbox.newTopic(1);
    sandbox.send(topic, numbered("before", 2));
    long betweenMs = nextMillisecond();
    nextMillisecond();
    sandbox.send(topic, numbered("after", 2));
    sandbox.admin().awaitMaxOffset(topic.queue(0), 4);

    assertThat(search(topic, betweenMs, BoundaryType.LOWER)).isEqualTo(2);
    assertThat(search(topic, betweenMs, BoundaryType.UPPER)).isEqualTo(1);
  }

  private long search(Topic topic, long timeMs, BoundaryType side) throws Exception {
    return sandbox
        .admin()
        .api()
        .searchOffset(
            sandbox.admin().brokerAddress(),
            topic.queue(0),
            timeMs,
            side,
            Waiting.PATIENCE.toMillis());
  }
}
