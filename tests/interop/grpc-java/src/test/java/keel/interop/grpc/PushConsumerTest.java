package keel.interop.grpc;

import static keel.interop.grpc.fixture.Messages.message;
import static keel.interop.grpc.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import java.util.stream.Stream;
import keel.interop.grpc.fixture.Inbox;
import keel.interop.grpc.fixture.Sandbox;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** How push consumers share a topic. */
class PushConsumerTest {
  @RegisterExtension final Sandbox sandbox = Sandbox.with("[topics.events]\nqueues = 4");

  @Test
  void eachGroupGetsEveryMessageOnce() throws Exception {
    Inbox first = sandbox.clients().pushConsumer("pair", "events");
    Inbox second = sandbox.clients().pushConsumer("pair", "events");
    Inbox alone = sandbox.clients().pushConsumer("single", "events");
    Producer producer = sandbox.clients().producer("events");
    String[] sent = IntStream.range(0, 100).mapToObj(Integer::toString).toArray(String[]::new);

    for (String body : sent) {
      producer.send(message("events", body).build());
    }

    assertThat(alone.await(sent)).containsExactlyInAnyOrder(sent);
    eventually(
        () ->
            assertThat(
                    Stream.of(first, second)
                        .flatMap(inbox -> inbox.deliveries().stream())
                        .map(Inbox.Delivery::body))
                .containsExactlyInAnyOrder(sent));
  }
}
