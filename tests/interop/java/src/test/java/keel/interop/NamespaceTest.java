package keel.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.util.Map;
import keel.interop.fixture.Deliveries;
import keel.interop.fixture.Delivery;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Namespaces, which clients put in front of topic and group names. */
@SuppressWarnings("deprecation") // Client 5 prefers a second form, which separates nothing.
class NamespaceTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @Test
  void equalNamesInTwoNamespacesShareNeitherMessagesNorRetries() throws Exception {
    Topic topic = new Topic(sandbox.uniqueName(), 1);
    String group = sandbox.uniqueName();
    Map<String, Deliveries> byNamespace =
        Map.of("north", Deliveries.failingOnce(), "south", Deliveries.failingOnce());

    for (String namespace : byNamespace.keySet()) {
      sandbox.admin().putTopic(namespace + "%" + topic.name(), 1);
      sandbox.startConsumer(
          new DefaultMQPushConsumer(group),
          consumer -> {
            consumer.setNamespace(namespace);
            consumer.subscribe(topic.name(), "*");
            byNamespace.get(namespace).listenConcurrently(consumer);
          });
      sandbox
          .newProducer(producer -> producer.setNamespace(namespace))
          .send(topic.message(namespace));
    }

    byNamespace.forEach(
        (namespace, deliveries) ->
            assertThat(deliveries.await(2))
                .extracting(Delivery::text, Delivery::reconsumeTimes)
                .containsExactly(tuple(namespace, 0), tuple(namespace, 1)));
    assertThat(sandbox.admin().routedQueues("%RETRY%north%" + group)).isOne();
    assertThat(sandbox.admin().routedQueues(topic.name())).isZero();
  }
}
