package keel.interop.plugins;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.rocketmq.client.consumer.MessageSelector.byTag;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.util.List;
import keel.interop.plugins.Clients.Inbox;
import org.junit.jupiter.api.Test;

/** The transport template, through a socket. broker-b runs it, and broker-a does not. */
class LineTransportTest {
  @Test
  void sendsReachBothBrokerGroups() throws Exception {
    try (Lines lines = new Lines("broker-b");
        Clients clients = new Clients("broker-a")) {
      awaitBothBrokerGroups(clients, "from_lines");

      assertThat(List.of(lines.ask("SEND from_lines one"), lines.ask("SEND from_lines and two\r")))
          .containsExactlyInAnyOrder("OK broker-a", "OK broker-b");

      Inbox inbox = clients.consume("from_lines", byTag("*"));
      await().untilAsserted(() -> assertThat(inbox.bodies()).containsOnly("one", "and two"));
    }
  }

  @Test
  void receivesAndAcknowledgesACompressedMessageOfTheOtherBrokerGroup() throws Exception {
    try (Lines lines = new Lines("broker-b");
        Clients clients = new Clients("broker-a")) {
      String compressed = "!".repeat(10_000);
      clients.send("to_lines", compressed);

      String answer =
          await().until(() -> lines.ask("RECV to_lines readers"), a -> !a.equals("NONE"));
      assertThat(answer).isEqualTo("MSG 10000 " + compressed);
      assertThat(lines.ask("ACK")).isEqualTo("OK");
    }
  }

  @Test
  void usersOfAnAuthenticatorKeepToTheirRights() throws Exception {
    try (Lines lines = new Lines("secured")) {
      assertThat(lines.ask("SEND shop-orders paid")).startsWith("ERR write LOGIN");
      assertThat(lines.ask("LOGIN shop wrong")).startsWith("ERR");
      assertThat(lines.ask("LOGIN shop open sesame")).isEqualTo("OK");
      assertThat(lines.ask("SEND shop-orders paid")).isEqualTo("OK broker-a");
      assertThat(lines.ask("SEND audit paid")).startsWith("ERR").contains("audit");
    }
  }

  @Test
  void badRequestsAreExplained() throws Exception {
    try (Lines lines = new Lines("broker-b")) {
      assertThat(lines.ask("HELLO")).startsWith("ERR write LOGIN, SEND, RECV or ACK");
      assertThat(lines.ask("ACK")).startsWith("ERR there is no message");
      assertThat(lines.ask("SEND nowhere text")).startsWith("ERR").contains("does not exist");
      assertThat(lines.ask("x".repeat(65_536))).startsWith("ERR a line holds at most");
    }
  }

  private static void awaitBothBrokerGroups(Clients clients, String topic) {
    await().until(() -> clients.producer.fetchPublishMessageQueues(topic).size() == 2);
  }

  private static final class Lines implements AutoCloseable {
    private final Socket socket;
    private final BufferedReader answers;

    Lines(String node) throws IOException {
      String[] address = Clients.address(node, "lines").split(":");
      socket = new Socket(address[0], Integer.parseInt(address[1]));
      socket.setSoTimeout(30_000);
      answers = new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8));
    }

    String ask(String request) throws IOException {
      socket.getOutputStream().write((request + "\n").getBytes(UTF_8));
      return answers.readLine();
    }

    @Override
    public void close() throws IOException {
      socket.close();
    }
  }
}
