package keel.interop;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.Set;
import keel.interop.fixture.Assignments;
import keel.interop.fixture.BrokerSettings;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.consumer.AllocateMessageQueueStrategy;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMachineRoomNearby;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragelyByCircle;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Allocation that needs Keel's configuration: machine rooms, and groups bound to an allocator. */
@KeelOnly
class ConfiguredAllocatorTest {
  /** The rooms of the configuration below, as a Java user would write them. */
  private static final class Rooms implements AllocateMachineRoomNearby.MachineRoomResolver {
    @Override
    public String brokerDeployIn(MessageQueue queue) {
      return "east";
    }

    @Override
    public String consumerDeployIn(String clientId) {
      return clientId.contains("@east") ? "east" : "west";
    }
  }

  @RegisterExtension
  final Sandbox sandbox =
      new Sandbox(
          BrokerSettings.keelWith(
              """
      [allocator.machine_room]
      inner = "average"
      brokers = { east = "broker-*" }
      clients = { east = "*@east*", west = "*@west*" }

      [groups.circling]
      allocator = "circle"

      [groups.meeting]
      allocator = "rendezvous"
      """));

  @Test
  void machineRoomsAgreeWithJavaWithAndWithoutLocalMembers() throws Exception {
    AllocateMessageQueueStrategy nearby =
        new AllocateMachineRoomNearby(new AllocateMessageQueueAveragely(), new Rooms());
    Assignments group = new Assignments(sandbox, sandbox.uniqueName(), sandbox.newTopic(7));

    group.join("west1", "west2").assertBrokerAgreesWith(nearby);
    group.join("east1", "east2").assertBrokerAgreesWith(nearby);
  }

  @Test
  void bindingOverridesWhatTheClientAsksFor() throws Exception {
    Assignments group = new Assignments(sandbox, "circling", sandbox.newTopic(7)).join("a", "b");

    assertThat(group.letAllAsk().byBroker("AVG"))
        .isEqualTo(group.byJava(new AllocateMessageQueueAveragelyByCircle()));
  }

  @Test
  void rendezvousIsBalancedAndMovesFewerQueuesThanAverage() throws Exception {
    // Fixed names give fixed hashes, and so the same count on every run.
    Topic topic = sandbox.admin().putTopic("meeting-place", 64);
    Assignments group = new Assignments(sandbox, "meeting", topic).join("a", "b", "c", "d");
    Map<String, Set<MessageQueue>> before = group.letAllAsk().byBroker("AVG");
    Map<String, Set<MessageQueue>> averageBefore =
        group.byJava(new AllocateMessageQueueAveragely());

    Map<String, Set<MessageQueue>> after = group.join("e").letAllAsk().byBroker("AVG");

    assertBalanced(topic, before);
    assertBalanced(topic, after);
    long movedByAverage = moved(averageBefore, group.byJava(new AllocateMessageQueueAveragely()));
    assertThat(moved(before, after)).isLessThan(movedByAverage * 2 / 3);
  }

  private static void assertBalanced(Topic topic, Map<String, Set<MessageQueue>> shares) {
    int least = topic.queueCount() / shares.size();
    assertThat(shares.values().stream().flatMap(Set::stream))
        .containsExactlyInAnyOrderElementsOf(topic.queues());
    assertThat(shares.values())
        .allSatisfy(share -> assertThat(share).hasSizeBetween(least, least + 1));
  }

  private static long moved(
      Map<String, Set<MessageQueue>> before, Map<String, Set<MessageQueue>> after) {
    return before.keySet().stream()
        .flatMap(id -> before.get(id).stream().filter(queue -> !after.get(id).contains(queue)))
        .count();
  }
}
