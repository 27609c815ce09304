package keel.interop;

import static keel.interop.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.util.List;
import keel.interop.fixture.Codes;
import keel.interop.fixture.Deliveries;
import keel.interop.fixture.Delivery;
import keel.interop.fixture.Load;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import keel.interop.fixture.Waiting;
import org.apache.rocketmq.common.message.MessageRequestMode;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Push consumers of a group that the broker has switched to POP. */
class PopConsumerTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  private Topic topic;
  private String group;

  @BeforeEach
  void switchToPop() throws Exception {
    topic = sandbox.newTopic(1);
    group = sandbox.uniqueName();
    setMode(MessageRequestMode.POP);
  }

  @Test
  void threeMembersShareOneQueue() throws Exception {
    List<Member> members = List.of(join(), join(), join());

    try (Load load = new Load(sandbox, topic)) {
      eventually(
          () ->
              assertThat(members)
                  .allSatisfy(
                      member -> assertThat(member.inbox().messages().size()).isGreaterThan(10)));
      List<String> sent = load.finish();

      eventually(
          () ->
              assertThat(members.stream().flatMap(member -> member.inbox().texts().stream()))
                  .containsExactlyInAnyOrderElementsOf(sent));
    }
  }

  @Test
  void failedMessageComesBack() throws Exception {
    Deliveries deliveries = Deliveries.failingOnce();
    Member member =
        sandbox.newMember(
            group,
            topic,
            consumer -> {
              consumer.setClientRebalance(false);
              deliveries.listenConcurrently(consumer);
            });

    sandbox.send(topic, List.of("flaky"));

    assertThat(deliveries.await(2))
        .extracting(Delivery::text, Delivery::reconsumeTimes)
        .containsExactly(tuple("flaky", 0), tuple("flaky", 1));
    assertThat(member.wire().count(Codes.SEND_BACK)).as("retries in the pull style").isZero();
  }

  @Test
  void groupCanReturnToPulling() throws Exception {
    Member member = join();
    eventually(() -> assertThat(member.wire().count(Codes.POP)).isPositive());
    assertThat(member.queuesOf(topic)).isEmpty();

    setMode(MessageRequestMode.PULL);

    Member.awaitBalanced(topic, member);
    sandbox.send(topic, List.of("pulled"));
    assertThat(member.inbox().await(List.of("pulled"))).containsOnly("pulled");
  }

  private Member join() throws Exception {
    return sandbox.newMember(group, topic, consumer -> consumer.setClientRebalance(false));
  }

  private void setMode(MessageRequestMode mode) throws Exception {
    sandbox
        .admin()
        .api()
        .setMessageRequestMode(
            sandbox.admin().brokerAddress(),
            topic.name(),
            group,
            mode,
            0,
            Waiting.PATIENCE.toMillis());
  }
}
