package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.bodies;
import static keel.interop.grpc.fixture.Messages.grouped;
import static keel.interop.grpc.fixture.Messages.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import keel.interop.grpc.fixture.Inbox;
import keel.interop.grpc.fixture.Messages;
import keel.interop.grpc.fixture.Receiver;
import keel.interop.grpc.fixture.Sandbox;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.consumer.SimpleConsumer;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Order holds within a message group, and one group does not hold up another. */
class FifoTest {
  private static final String IS_FIFO = "(?s).*\"fifo\": ?true.*";

  @RegisterExtension
  final Sandbox sandbox =
      Sandbox.with(
          """
      [topics]
      wide = { queues = 4, message_type = "fifo" }
      narrow = { queues = 1, message_type = "fifo" }
      plain = { queues = 1 }

      [groups.ordered]
      fifo = true

      [groups.unordered]
      """);

  @Test
  void pushConsumerSeesEachMessageGroupInOrder() throws Exception {
    List<String> groups = List.of("a", "b", "c", "d", "e");
    Inbox inbox = sandbox.clients().pushConsumer("ordered", "wide");
    Producer producer = sandbox.clients().producer("wide");
    List<String> sent = new ArrayList<>();
    for (int i = 0; i < 20; i++) {
      for (String group : groups) {
        producer.send(grouped("wide", group + i));
        sent.add(group + i);
      }
    }

    List<String> received = inbox.await(sent.toArray(String[]::new));

    assertThat(byMessageGroup(received)).isEqualTo(byMessageGroup(sent));
  }

  @Test
  void unackedMessageBlocksOnlyItsOwnMessageGroup() throws Exception {
    Producer producer = sendToOneQueue("a1", "a2", "b1");
    Receiver receiver = sandbox.clients().receiver("ordered", "narrow");
    MessageView held = receiver.takeOne();
    assertThat(text(held)).isEqualTo("a1");
    assertThat(held.getMessageGroup()).contains("a");

    assertThat(bodies(receiver.drainUntil("b1"))).containsExactly("b1");
    producer.send(grouped("narrow", "b2"));
    assertThat(bodies(receiver.drainUntil("b2"))).containsExactly("b2");

    receiver.consumer().ack(held);
    assertThat(bodies(receiver.drainUntil("a2"))).containsExactly("a2");
  }

  @Test
  void stuckListenerBlocksOnlyItsOwnMessageGroup() throws Exception {
    sendToOneQueue("a1", "b1", "a2", "b2");
    CompletableFuture<Boolean> released = new CompletableFuture<>();
    Inbox inbox =
        sandbox
            .clients()
            .pushConsumer(
                "ordered",
                "narrow",
                FilterExpression.SUB_ALL,
                view -> !text(view).equals("a1") || released.join());

    try {
      assertThat(inbox.await("a1", "b2")).containsExactlyInAnyOrder("a1", "b1", "b2");
    } finally {
      released.complete(true);
    }

    assertThat(inbox.await("a2")).hasSize(4);
  }

  @Test
  void returnedMessageComesBeforeItsSuccessor() throws Exception {
    sendToOneQueue("a1", "a2");
    Receiver receiver = sandbox.clients().receiver("ordered", "narrow");

    receiver.consumer().changeInvisibleDuration(receiver.takeOne(), Duration.ofMillis(500));

    assertThat(receiver.drainUntil("a2"))
        .extracting(Messages::text, MessageView::getDeliveryAttempt)
        .containsExactly(tuple("a1", 2), tuple("a2", 1));
  }

  @Test
  void consumerGroupThatIsNotFifoIsNeverBlocked() throws Exception {
    sendToOneQueue("a1", "a2");
    Receiver receiver = sandbox.clients().receiver("unordered", "narrow");

    assertThat(bodies(List.of(receiver.takeOne(), receiver.takeOne()))).containsExactly("a1", "a2");
    assertThat(sandbox.keel("doctor", "--watch", "1ms"))
        .contains("FIFO topic read out of order", "group unordered on narrow");
  }

  @Test
  void consumerGroupThatIsCreatedOnFirstUseIsFifoIfAllItsTopicsAre() throws Exception {
    FilterExpression all = FilterExpression.SUB_ALL;
    sandbox.clients().receiver("strict", Map.of("narrow", all, "wide", all));
    sandbox.clients().receiver("loose", Map.of("narrow", all, "plain", all));
    sendToOneQueue("a1");
    sandbox.wire().receive("bare", "narrow");

    assertThat(sandbox.keel("group", "describe", "strict", "--json")).matches(IS_FIFO);
    assertThat(sandbox.keel("group", "describe", "bare", "--json")).matches(IS_FIFO);
    assertThat(sandbox.keel("group", "describe", "loose", "--json"))
        .contains("\"fifo\"")
        .doesNotMatch(IS_FIFO);
  }

  @Test
  void messageGroupStartsAgainFromItsFirstUnackedMessage() throws Exception {
    sendToOneQueue(IntStream.range(0, 20).mapToObj(i -> "a" + i).toArray(String[]::new));
    SimpleConsumer consumer = sandbox.clients().receiver("first-use", "narrow").consumer();

    for (int round = 0; round < 3; round++) {
      List<MessageView> three = consumer.receive(3, Receiver.LONG);
      assertThat(bodies(three)).containsExactly("a0", "a1", "a2");
      consumer.ack(three.get(1));
      consumer.ack(three.get(2));
      consumer.changeInvisibleDuration(three.get(0), Duration.ZERO);
    }
    assertThat(sandbox.keel("doctor", "--watch", "1ms")).doesNotContain("out of order");
  }

  private Producer sendToOneQueue(String... texts) throws Exception {
    Producer producer = sandbox.clients().producer("narrow");
    for (String body : texts) {
      producer.send(grouped("narrow", body));
    }
    return producer;
  }

  private static Map<Character, List<String>> byMessageGroup(List<String> texts) {
    return texts.stream().collect(Collectors.groupingBy(body -> body.charAt(0)));
  }
}
