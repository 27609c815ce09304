package keel.interop;

import static keel.interop.fixture.Refusals.assertStartRefused;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import keel.interop.fixture.Deliveries;
import keel.interop.fixture.Delivery;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Subscriptions by SQL92, which only the broker evaluates. */
class Sql92FilterTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      color = 'red' AND weight > 5                      | brick
      weight BETWEEN 2 AND 10 and color <> 'green'      | apple brick
      color IN ('green', 'blue') OR weight < 2          | pear ghost
      color IS NULL                                     | ghost
      NOT (color = 'red')                               | pear
      TAGS = 'fruit' AND price >= 1.5                   | pear
      color STARTSWITH 'gr' OR color CONTAINS 'purple'  | pear
      """)
  void memberGetsWhatMatches(String expression, String expected) throws Exception {
    Topic topic = sandbox.newTopic(1);
    send(topic, "fruit", "apple", Map.of("color", "red", "weight", "2", "price", "0.5"));
    send(topic, "fruit", "pear", Map.of("color", "green", "weight", "3", "price", "1.5"));
    send(topic, "stone", "brick", Map.of("color", "red", "weight", "10", "price", "2.5"));
    send(topic, "other", "ghost", Map.of("weight", "0"));
    send(topic, "end", "end", Map.of());

    Member member =
        sandbox.newMember(
            sandbox.uniqueName(),
            topic,
            consumer ->
                consumer.subscribe(
                    topic.name(), MessageSelector.bySql("TAGS = 'end' OR (" + expression + ")")));

    assertThat(member.inbox().await(List.of("end")))
        .containsExactly((expected + " end").split(" "));
  }

  @Test
  void matchingMessageIsStillRetried() throws Exception {
    Topic topic = sandbox.newTopic(1);
    Deliveries deliveries = Deliveries.failingOnce();
    send(topic, "fruit", "pear", Map.of("color", "green"));
    send(topic, "fruit", "apple", Map.of("color", "red"));

    sandbox.newMember(
        sandbox.uniqueName(),
        topic,
        consumer -> {
          consumer.subscribe(topic.name(), MessageSelector.bySql("color = 'red'"));
          deliveries.listenConcurrently(consumer);
        });

    assertThat(deliveries.await(2)).extracting(Delivery::text).containsExactly("apple", "apple");
  }

  @ParameterizedTest
  @ValueSource(strings = {"color = ", "weight > 'heavy'"})
  void faultyExpressionStopsTheStart(String expression) throws Exception {
    assertThat(assertStartRefused(sandbox, expression)).isNotBlank();
  }

  @Test
  @KeelOnly
  void trailingGarbageIsRefusedWithItsPosition() throws Exception {
    assertThat(assertStartRefused(sandbox, "color = 'red' banana")).containsPattern("\\b15\\b");
  }

  private void send(Topic topic, String tag, String text, Map<String, String> properties)
      throws Exception {
    Message message = topic.tagged(tag, text);
    properties.forEach(message::putUserProperty);
    sandbox.send(message, topic.queue(0));
  }
}
