package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.bodies;
import static keel.interop.grpc.fixture.Messages.message;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import keel.interop.grpc.fixture.Sandbox;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Each queue of a priority topic is one level. */
class PriorityTest {
  @RegisterExtension
  final Sandbox sandbox = Sandbox.with("[topics.jobs]\nqueues = 4\nmessage_type = 'priority'");

  @Test
  void higherLevelsComeFirst() throws Exception {
    Producer producer = sandbox.clients().producer("jobs");
    for (int level : List.of(0, 2, 9, 1, 3)) {
      producer.send(message("jobs", "level " + level).setPriority(level).build());
    }

    List<MessageView> all = sandbox.clients().receiver("workers", "jobs").drainUntil("level 0");

    assertThat(bodies(all)).containsExactly("level 9", "level 3", "level 2", "level 1", "level 0");
    assertThat(all.get(0).getPriority()).contains(9);
    assertThat(all.get(0).getProperties()).isEmpty();
  }
}
