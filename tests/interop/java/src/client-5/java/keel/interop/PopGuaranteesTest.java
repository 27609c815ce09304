package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static keel.interop.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import keel.interop.fixture.BrokerSettings;
import keel.interop.fixture.Codes;
import keel.interop.fixture.Deliveries;
import keel.interop.fixture.Delivery;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import keel.interop.fixture.Waiting;
import org.apache.rocketmq.common.message.MessageRequestMode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Cases in which Apache's POP consumer loses messages on Apache's broker. */
@KeelOnly
class PopGuaranteesTest {
  private static final int ADVANCE_CLOCK = 555002;
  private static final int REDRIVE = 555021;

  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @RegisterExtension
  final Sandbox hurried = new Sandbox(BrokerSettings.keelWith("# Its clock is advanced."));

  @Test
  void membersWithDifferentTagsEachGetAllOfTheirOwn() throws Exception {
    Topic topic = sandbox.newTopic(4);
    String group = newPopGroup(sandbox, topic);
    Member first = join(group, topic, "a");
    Member second = join(group, topic, "b");

    for (int i = 0; i < 500; i++) {
      sandbox.send(topic.tagged("a", "a-" + i), topic.queue(i % 4));
      sandbox.send(topic.tagged("b", "b-" + i), topic.queue(i % 4));
    }

    List<String> all = numbered("a", 500);
    assertThat(first.inbox().await(all)).containsExactlyInAnyOrderElementsOf(all);
    all = numbered("b", 500);
    assertThat(second.inbox().await(all)).containsExactlyInAnyOrderElementsOf(all);
  }

  @Test
  void oldMessageThatFailsSixteenTimesIsDeadLetteredAndCanBeRedriven() throws Exception {
    Topic topic = hurried.newTopic(1);
    String group = newPopGroup(hurried, topic);
    Deliveries deliveries = Deliveries.failing(message -> true);
    Member member =
        hurried.newMember(
            group,
            topic,
            consumer -> {
              consumer.setClientRebalance(false);
              deliveries.listenConcurrently(consumer);
            });
    // The client gives up only on a message that was born over 4 hours ago.
    long born = System.currentTimeMillis() - Duration.ofHours(5).toMillis();
    ask(Codes.SEND, Map.of("b", topic.name(), "e", "0", "g", String.valueOf(born)));

    for (int failures = 1; failures <= 16; failures++) {
      int awaited = failures;
      eventually(
          () -> {
            if (deliveries.await(0).size() < awaited) {
              advanceTwoHours();
            }
            assertThat(member.wire().count(Codes.CHANGE_INVISIBLE_TIME))
                .isGreaterThanOrEqualTo(awaited);
          });
    }
    eventually(
        () -> {
          advanceTwoHours();
          assertThat(hurried.admin().routedQueues("%DLQ%" + group)).isOne();
        });
    assertThat(hurried.awaitDeadLetters(group)).hasSize(1);
    assertThat(deliveries.await(16)).hasSize(16).last().returns(15, Delivery::reconsumeTimes);

    ask(REDRIVE, Map.of("consumerGroup", group, "queueId", "0", "from", "0", "end", "1"));
    assertThat(deliveries.await(17).get(16).reconsumeTimes()).isZero();
  }

  private void advanceTwoHours() throws Exception {
    ask(ADVANCE_CLOCK, Map.of("millis", String.valueOf(Duration.ofHours(2).toMillis())));
  }

  private void ask(int code, Map<String, String> fields) throws Exception {
    assertThat(hurried.admin().askBroker(code, fields).getCode()).isEqualTo(Codes.SUCCESS);
  }

  private Member join(String group, Topic topic, String tag) throws Exception {
    return sandbox.newMember(
        group,
        topic,
        consumer -> {
          consumer.setClientRebalance(false);
          consumer.subscribe(topic.name(), tag);
        });
  }

  private static String newPopGroup(Sandbox on, Topic topic) throws Exception {
    String group = on.uniqueName();
    on.admin()
        .api()
        .setMessageRequestMode(
            on.admin().brokerAddress(),
            topic.name(),
            group,
            MessageRequestMode.POP,
            0,
            Waiting.PATIENCE.toMillis());
    return group;
  }
}
