package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static keel.interop.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import keel.interop.fixture.Codes;
import keel.interop.fixture.Load;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import keel.interop.fixture.Wire;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Groups and topics that change size while in use. */
class RebalanceTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @Test
  void groupGrowsToThreeAndShrinksToTwoWithoutLoss() throws Exception {
    Topic topic = sandbox.newTopic(8);
    String group = sandbox.uniqueName();
    try (Load load = new Load(sandbox, topic)) {
      Member first = sandbox.newMember(group, topic);
      awaitAllWorking(group, topic, first);

      Member second = sandbox.newMember(group, topic);
      Member third = sandbox.newMember(group, topic);
      awaitAllWorking(group, topic, first, second, third);

      first.consumer().shutdown();
      awaitAllWorking(group, topic, second, third);

      List<String> acknowledged = load.finish();
      // A queue that changes hands may repeat messages, but must not skip any.
      eventually(
          () -> {
            Set<String> missing = new HashSet<>(acknowledged);
            Stream.of(first, second, third)
                .flatMap(member -> member.inbox().texts().stream())
                .forEach(missing::remove);
            assertThat(missing).as("acknowledged but never delivered").isEmpty();
          });
    }
  }

  /** Members also rebalance on a timer, so the test above would pass without these notices. */
  @Test
  void memberIsToldWhenAnotherJoinsAndLeaves() throws Exception {
    Topic topic = sandbox.newTopic(2);
    String group = sandbox.uniqueName();
    Member watcher = sandbox.newMember(group, topic);
    Wire wire = watcher.wire();
    // The first notice is of its own arrival.
    eventually(() -> assertThat(wire.count(Codes.MEMBERS_CHANGED)).isPositive());
    Member.awaitBalanced(topic, watcher);

    int beforeJoin = wire.count(Codes.MEMBERS_CHANGED);
    Member visitor = sandbox.newMember(group, topic);
    eventually(() -> assertThat(wire.count(Codes.MEMBERS_CHANGED)).isGreaterThan(beforeJoin));
    Member.awaitBalanced(topic, watcher, visitor);

    int beforeLeave = wire.count(Codes.MEMBERS_CHANGED);
    visitor.consumer().shutdown();
    eventually(() -> assertThat(wire.count(Codes.MEMBERS_CHANGED)).isGreaterThan(beforeLeave));
  }

  @Test
  void memberTakesOnQueuesAddedToItsTopic() throws Exception {
    Topic small = sandbox.newTopic(1);
    Member member = sandbox.newMember(sandbox.uniqueName(), small);
    Member.awaitBalanced(small, member);
    List<String> sent = numbered("spread", 8);

    sandbox.send(sandbox.admin().putTopic(small.name(), 4), sent);

    assertThat(member.inbox().await(sent)).hasSize(8);
  }

  /** Waits until the broker lists exactly these members, and each is busy with a fair share. */
  private void awaitAllWorking(String group, Topic topic, Member... members) {
    List<String> ids =
        Stream.of(members).map(member -> member.consumer().buildMQClientId()).toList();
    Member.awaitBalanced(topic, members);
    eventually(
        () ->
            assertThat(sandbox.admin().memberIds(group)).containsExactlyInAnyOrderElementsOf(ids));
    for (Member member : members) {
      int before = member.inbox().messages().size();
      eventually(() -> assertThat(member.inbox().messages().size()).isGreaterThan(before + 30));
    }
  }
}
