package keel.interop;

import static keel.interop.fixture.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import keel.interop.fixture.Codes;
import keel.interop.fixture.Deliveries;
import keel.interop.fixture.Delivery;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Messages for a time of the sender's choosing. */
class TimerTest {
  /** Apache's broker rounds a due time down to the second. */
  private static final long ROUNDING_MS = 1000;

  @RegisterExtension final Sandbox sandbox = new Sandbox();

  private final Deliveries deliveries = Deliveries.accepting();
  private Topic topic;

  @BeforeEach
  void startListening() throws Exception {
    topic = sandbox.newTopic(1);
    Member.awaitBalanced(
        topic, sandbox.newMember(sandbox.uniqueName(), topic, deliveries::listenConcurrently));
  }

  @Test
  void eachWayToNameATimeWaitsForIt() throws Exception {
    long startMs = System.currentTimeMillis();
    send("seconds", message -> message.setDelayTimeSec(3));
    send("milliseconds", message -> message.setDelayTimeMs(3000));
    send("instant", message -> message.setDeliverTimeMs(startMs + 3000));

    assertThat(deliveries.await(3))
        .allSatisfy(
            delivery ->
                assertThat(delivery.atMs()).isGreaterThanOrEqualTo(startMs + 3000 - ROUNDING_MS))
        .extracting(Delivery::text)
        .containsExactlyInAnyOrder("seconds", "milliseconds", "instant");
  }

  @Test
  void timeInThePastIsDeliveredAtOnce() throws Exception {
    send("overdue", message -> message.setDeliverTimeMs(System.currentTimeMillis() - 60_000));
    sandbox.send(topic, List.of("plain"));

    assertThat(deliveries.await(2)).extracting(Delivery::text).containsExactly("overdue", "plain");
  }

  @Test
  void timeThatIsNoNumberIsRefused() {
    assertRefused(
        Codes.ILLEGAL_MESSAGE,
        () ->
            send(
                "vague",
                message -> MessageAccessor.putProperty(message, "TIMER_DELAY_MS", "soon")));
  }

  @Test
  @KeelOnly
  void timersFireInOrderOfTimeAndNeverEarly() throws Exception {
    long firstMs = System.currentTimeMillis() + 3000;
    // Latest first, and spread over a whole second so that any rounding would show.
    for (int step = 19; step >= 0; step--) {
      long dueMs = firstMs + step * 53;
      send(String.valueOf(dueMs), message -> message.setDeliverTimeMs(dueMs));
    }

    assertThat(deliveries.await(20))
        .allSatisfy(
            delivery ->
                assertThat(delivery.atMs()).isGreaterThanOrEqualTo(Long.parseLong(delivery.text())))
        .extracting(Delivery::text)
        .hasSize(20)
        .isSorted();
  }

  @Test
  @KeelOnly
  void timerMayBeALeapYearAheadAndNoMore() throws Exception {
    send("next year", message -> message.setDelayTimeMs(Duration.ofDays(366).toMillis()));
    assertRefused(
        Codes.ILLEGAL_MESSAGE,
        () ->
            send(
                "too far",
                message -> message.setDelayTimeMs(Duration.ofDays(366).plusMinutes(1).toMillis())));
    assertRefused(
        Codes.ILLEGAL_MESSAGE,
        () -> send("overflow", message -> message.setDelayTimeSec(Long.MAX_VALUE)));
    send("soon", message -> message.setDelayTimeMs(200));

    assertThat(deliveries.await(1)).extracting(Delivery::text).containsExactly("soon");
  }

  private void send(String text, Consumer<Message> timer) throws Exception {
    Message message = topic.message(text);
    timer.accept(message);
    sandbox.send(message, topic.queue(0));
  }
}
