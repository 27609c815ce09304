package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import keel.interop.fixture.Deliveries;
import keel.interop.fixture.Delivery;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.producer.selector.SelectMessageQueueByHash;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Ordered messages, and the orderly consumers that read them. */
class OrderTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @Test
  void selectorKeepsEachKeyInOrder() throws Exception {
    Topic topic = sandbox.newTopic(4);
    List<String> keys = numbered("order", 8);
    for (int step = 0; step < 10; step++) {
      for (String key : keys) {
        sandbox
            .producer()
            .send(topic.message(key + "-" + step), new SelectMessageQueueByHash(), key);
      }
    }

    Deliveries deliveries = Deliveries.accepting();
    sandbox.newMember(sandbox.uniqueName(), topic, deliveries::listenOrderly);

    assertThat(deliveries.await(80))
        .extracting(delivery -> delivery.message().getQueueId())
        .containsOnly(0, 1, 2, 3);
    for (String key : keys) {
      assertThat(deliveries.texts())
          .filteredOn(text -> text.startsWith(key))
          .isEqualTo(numbered(key, 10));
    }
  }

  @Test
  void oneQueueKeepsGlobalOrderAcrossAHandover() throws Exception {
    Topic topic = sandbox.newTopic(1);
    String group = sandbox.uniqueName();
    List<String> sent = numbered("step", 100);
    Deliveries deliveries = Deliveries.accepting();
    Member first = sandbox.newMember(group, topic, deliveries::listenOrderly);
    sandbox.send(topic, sent.subList(0, 50));
    sandbox.admin().awaitCommitted(group, topic.queue(0), 50);

    first.consumer().shutdown();
    // The client's timer can renew a lock that its shutdown has just released.
    sandbox.admin().unlock(group, first.consumer().buildMQClientId(), topic.queue(0));
    sandbox.newMember(group, topic, deliveries::listenOrderly);
    sandbox.send(topic, sent.subList(50, 100));

    assertThat(deliveries.await(100)).extracting(Delivery::text).isEqualTo(sent);
  }

  @Test
  void orderlyMemberLeavesALockedQueueUntilItIsFreed() throws Exception {
    Topic topic = sandbox.newTopic(2);
    String group = sandbox.uniqueName();
    sandbox.admin().lock(group, "predecessor", topic.queue(0));
    sandbox.send(topic, List.of("locked", "free"));

    Deliveries deliveries = Deliveries.accepting();
    Member member = sandbox.newMember(group, topic, deliveries::listenOrderly);

    assertThat(deliveries.await(1)).extracting(Delivery::text).containsExactly("free");
    assertThat(member.queuesOf(topic)).containsExactly(topic.queue(1));
    assertThat(sandbox.admin().lock(group, "predecessor", topic.queue(1))).isEmpty();

    sandbox.admin().unlock(group, "predecessor", topic.queue(0));
    assertThat(deliveries.await(2)).extracting(Delivery::text).containsExactly("free", "locked");
  }
}
