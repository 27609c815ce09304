package keel.interop.plugins;

import static org.apache.rocketmq.client.consumer.MessageSelector.bySql;
import static org.apache.rocketmq.client.consumer.MessageSelector.byTag;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.util.List;
import java.util.Map;
import keel.interop.plugins.Clients.Inbox;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The nodes run what ./build-projects has built. broker-a stores in the storage template. */
class OwnPluginsTest {
  @ParameterizedTest
  @ValueSource(strings = {"broker-a", "guide"})
  void theGuidesFilterDeliversWhatIsNear(String node) throws Exception {
    try (Clients clients = new Clients(node)) {
      clients.send("places", 0, "Hamburg", Map.of("location", "53.55 9.99"));
      clients.send("places", 0, "Spandau", Map.of("location", "52.53 13.20"));
      awaitOnly(clients.consume("places", bySql("geo: 52.52 13.40 25")), "Spandau");
    }
  }

  @Test
  void theGuidesSampleSeesOffsetsAndListsProperties() throws Exception {
    try (Clients clients = new Clients("broker-a")) {
      for (int offset = 0; offset < 4; offset++) {
        clients.send("sampled", 0, "at " + offset, Map.of(offset == 2 ? "debug_id" : "id", "7"));
      }
      awaitOnly(clients.consume("sampled", bySql("sample: 3")), "at 0", "at 2", "at 3");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"in_c", "in_cpp", "in_go"})
  void aFilterTemplateMatchesAProperty(String filter) throws Exception {
    try (Clients clients = new Clients("broker-a")) {
      clients.send("regions", 0, "Lima", Map.of(filter, "sa"));
      clients.send("regions", 0, "Lyon", Map.of(filter, "eu"));
      awaitOnly(clients.consume("regions", bySql(filter + ": " + filter + "=eu")), "Lyon");
    }
  }

  @Test
  void theRustFilterSeesBodiesDecompressed() throws Exception {
    try (Clients clients = new Clients("broker-a")) {
      String compressed = "urgent" + "!".repeat(10_000);
      clients.send("notes", "whenever");
      clients.send("notes", compressed);
      awaitOnly(clients.consume("notes", bySql("in_rust: urgent")), compressed);
    }
  }

  @Test
  void theCustomBrokerServesWithItsOwnFilter() throws Exception {
    try (Clients clients = new Clients("custom")) {
      clients.send("notes", "whenever");
      clients.send("notes", "urgent: call back");
      awaitOnly(clients.consume("notes", bySql("prefix: urgent")), "urgent: call back");
    }
  }

  @Test
  void theGuidesAllocatorKeepsTheCanaryOnItsOwnQueue() throws Exception {
    try (Clients clients = new Clients("broker-a")) {
      Inbox canary = clients.join("canary", "canary-1", "orders");
      Inbox stable = clients.join("canary", "stable-1", "orders");
      awaitQueues(clients, List.of(List.of(0), List.of(1, 2, 3)));

      for (int queue = 0; queue < 4; queue++) {
        clients.send("orders", queue, "queue " + queue, Map.of());
      }
      awaitOnly(canary, "queue 0");
      awaitOnly(stable, "queue 1", "queue 2", "queue 3");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"turns", "turns_c"})
  void anAllocatorTemplateGivesOutThreeQueuesInATurn(String group) throws Exception {
    try (Clients clients = new Clients("broker-a")) {
      clients.join(group, group + "-1", "orders");
      clients.join(group, group + "-2", "orders");
      awaitQueues(clients, List.of(List.of(0, 1, 2), List.of(3)));
    }
  }

  @Test
  void theInterceptorTemplateRefusesAndStamps() throws Exception {
    try (Clients clients = new Clients("broker-a")) {
      assertThatThrownBy(() -> clients.send("stamped", "x".repeat(2_000)))
          .hasMessageContaining("Send at most 1024");
      clients.send("stamped", "paid");

      Inbox stored = clients.consume("stamped", byTag("*"));
      awaitOnly(stored, "paid");
      assertThat(stored.messages())
          .map(message -> message.getUserProperty("sent_from"))
          .containsExactly("127.0.0.1");
    }
  }

  @Test
  void theAuthenticatorTemplateLetsAUserSendToItsOwnTopicsOnly() throws Exception {
    try (Clients shop = logIn("shop", "open sesame");
        Clients mistaken = logIn("shop", "wrong")) {
      shop.send("shop-orders", "paid");
      assertThatThrownBy(() -> shop.send("audit", "paid")).hasMessageContaining("CODE: 16");
      assertThatThrownBy(() -> mistaken.send("shop-orders", "paid"))
          .hasMessageContaining("CODE: 16");
    }
  }

  private static Clients logIn(String user, String secret) throws Exception {
    return new Clients("secured", new AclClientRPCHook(new SessionCredentials(user, secret)));
  }

  private static void awaitOnly(Inbox inbox, String... bodies) {
    await().untilAsserted(() -> assertThat(inbox.bodies()).containsExactlyInAnyOrder(bodies));
  }

  @SuppressWarnings("deprecation") // The only way to see what a member holds.
  private static void awaitQueues(Clients clients, List<List<Integer>> ofEachMember) {
    await()
        .untilAsserted(
            () ->
                assertThat(clients.consumers)
                    .map(member -> member.getDefaultMQPushConsumerImpl().getRebalanceImpl())
                    .map(rebalance -> rebalance.getProcessQueueTable().keySet().stream())
                    .map(held -> held.filter(queue -> queue.getTopic().equals("orders")))
                    .map(held -> held.map(MessageQueue::getQueueId).sorted().toList())
                    .isEqualTo(ofEachMember));
  }
}
