package keel.interop;

import static keel.interop.fixture.Messages.texts;
import static keel.interop.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import keel.interop.fixture.BrokerSettings;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Popper;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import keel.interop.fixture.Waiting;
import org.apache.rocketmq.remoting.protocol.subscription.SubscriptionGroupConfig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A group's retry limit under POP. Apache's broker leaves that to the client. */
@KeelOnly
class PopDeadLetterTest {
  @RegisterExtension
  final Sandbox sandbox =
      new Sandbox(
          BrokerSettings.keelWith(
              """
      [groups.one-retry]
      max_retries = 1
      """));

  @Test
  void limitComesFromTheGroupsCreation() throws Exception {
    SubscriptionGroupConfig group = new SubscriptionGroupConfig();
    group.setGroupName(sandbox.uniqueName());
    group.setRetryMaxTimes(2);
    sandbox
        .admin()
        .api()
        .createSubscriptionGroup(
            sandbox.admin().brokerAddress(), group, Waiting.PATIENCE.toMillis());

    assertThat(dropUntilDead(group.getGroupName())).containsExactly(0, 1, 2);
  }

  @Test
  void limitComesFromTheConfiguration() throws Exception {
    assertThat(dropUntilDead("one-retry")).containsExactly(0, 1);
  }

  /** Lets every lease on one message run out, and returns the count that each delivery bore. */
  private List<Integer> dropUntilDead(String group) throws Exception {
    Topic topic = sandbox.newTopic(1);
    Popper popper = new Popper(sandbox.admin(), group, topic);
    Duration lease = Duration.ofMillis(200);
    List<Integer> counts = new ArrayList<>();
    sandbox.send(topic, List.of("poison"));

    eventually(
        () -> {
          popper.pop(1, lease).forEach(message -> counts.add(message.getReconsumeTimes()));
          assertThat(sandbox.admin().routedQueues("%DLQ%" + group))
              .as("dead-letter queues")
              .isOne();
        });

    assertThat(texts(sandbox.awaitDeadLetters(group))).containsExactly("poison");
    assertThat(popper.pop(1, lease)).isEmpty();
    return counts;
  }
}
