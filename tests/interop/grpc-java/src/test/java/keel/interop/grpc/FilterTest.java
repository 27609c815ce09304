package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.bodies;
import static keel.interop.grpc.fixture.Messages.message;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import keel.interop.grpc.fixture.Inbox;
import keel.interop.grpc.fixture.Receiver;
import keel.interop.grpc.fixture.Sandbox;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.consumer.FilterExpressionType;
import org.apache.rocketmq.client.apis.message.Message;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The broker filters; with its default settings the client does not. */
class FilterTest {
  @RegisterExtension final Sandbox sandbox = Sandbox.with("[topics.orders]\nqueues = 1");

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '"',
      textBlock =
          """
      TAG;   Aa || paid;                          first last
      SQL92; amount > 10 AND region <> 'eu-west'; second last
      SQL92; regex: region ~ ^eu-[a-z]+-\\d+$;     first last
      """)
  void simpleConsumerGetsWhatMatches(FilterExpressionType type, String expression, String expected)
      throws Exception {
    sendOrders();

    Receiver receiver =
        sandbox.clients().receiver("readers", "orders", new FilterExpression(expression, type));

    assertThat(bodies(receiver.drainUntil("last"))).containsExactly(expected.split(" "));
  }

  @Test
  void pushConsumerGetsWhatMatches() throws Exception {
    sendOrders();

    Inbox inbox =
        sandbox
            .clients()
            .pushConsumer(
                "readers",
                "orders",
                new FilterExpression("regex: region ~ ^eu-west", FilterExpressionType.SQL92),
                view -> true);

    assertThat(inbox.await("first", "third")).containsExactlyInAnyOrder("first", "third");
  }

  @Test
  void memberThatHasOnlySentItsSettingsMissesNothing() throws Exception {
    Receiver first = sandbox.clients().receiver("readers", "orders", new FilterExpression("a"));
    Receiver second = sandbox.clients().receiver("readers", "orders", new FilterExpression("b"));
    Producer producer = sandbox.clients().producer("orders");
    Map<String, List<String>> sent = Map.of("a", new ArrayList<>(), "b", new ArrayList<>());
    for (int i = 0; i < 100; i++) {
      String tag = i % 2 == 0 ? "a" : "b";
      producer.send(message("orders", tag + i).setTag(tag).build());
      sent.get(tag).add(tag + i);
    }

    assertThat(bodies(first.drainUntil("a98"))).isEqualTo(sent.get("a"));
    assertThat(bodies(second.drainUntil("b99"))).isEqualTo(sent.get("b"));
  }

  private void sendOrders() throws Exception {
    Producer producer = sandbox.clients().producer("orders");
    producer.send(message("orders", "bare").build());
    // "Aa" and "BB" have the same hash code.
    producer.send(order("first", "Aa", "eu-west-1", 5));
    producer.send(order("second", "BB", "us-east-1", 20));
    producer.send(order("third", "unpaid", "eu-west", 30));
    producer.send(order("last", "paid", "eu-north-22", 40));
  }

  private static Message order(String body, String tag, String region, int amount) {
    return message("orders", body)
        .setTag(tag)
        .addProperty("region", region)
        .addProperty("amount", Integer.toString(amount))
        .build();
  }
}
