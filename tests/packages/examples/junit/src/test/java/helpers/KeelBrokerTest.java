package helpers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.awaitility.Awaitility.await;

import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import keel.junit.KeelBroker;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class KeelBrokerTest {
  @RegisterExtension final KeelBroker keel = new KeelBroker("topics.orders.queues=1");
  @RegisterExtension final KeelBroker other = new KeelBroker("topics.orders.queues=1");

  /** Returns what {@code keel send} printed. The extension gives a command no input. */
  private String send(String body, String... options) throws Exception {
    ProcessBuilder command = new ProcessBuilder("keel", "send", "orders", "-n", keel.nameServer());
    command.command().addAll(List.of(options));
    Process process = command.redirectErrorStream(true).start();
    try (OutputStream input = process.getOutputStream()) {
      input.write(body.getBytes(UTF_8));
    }
    return new String(process.getInputStream().readAllBytes(), UTF_8);
  }

  private static String stored(KeelBroker broker) {
    return broker.run("consume", "orders", "--until-end");
  }

  @Test
  void twoBrokersShareNothing() throws Exception {
    send("tea");

    assertThat(stored(keel)).isEqualTo("tea\n");
    assertThat(stored(other)).isEmpty();
    assertThat(keel.grpc()).startsWith("127.0.0.1:").isNotEqualTo(other.grpc());
  }

  @Test
  void badSettingGivesTheBrokersReason() {
    assertThatIllegalStateException()
        .isThrownBy(() -> new KeelBroker("broker.colour=red").beforeEach(null))
        .withMessageContaining("did not start")
        .withMessageContaining("colour");
  }

  @Test
  void refusedCommandGivesItsReason() {
    assertThatIllegalStateException()
        .isThrownBy(() -> keel.run("topic", "describe", "missing"))
        .withMessageContaining("missing");
  }

  @Test
  void unregisteredBrokerSaysHowToUseIt() {
    assertThatIllegalStateException()
        .isThrownBy(new KeelBroker()::nameServer)
        .withMessageContaining("@RegisterExtension");
  }

  @Test
  void clockAdvancesByATimeOrUntilIdle() throws Exception {
    send("soon", "--delay=1h");
    send("late", "--delay=9h");

    keel.advanceClock(Duration.ofHours(2));
    assertThat(stored(keel)).isEqualTo("soon\n");
    keel.advanceUntilIdle();
    assertThat(stored(keel)).isEqualTo("soon\nlate\n");
  }

  @Test
  void faultsLastUntilCleared() throws Exception {
    keel.inject("--full-disk=100");
    send("refused");
    keel.clearFaults();
    send("taken");

    assertThat(stored(keel)).isEqualTo("taken\n");
  }

  @Test
  void resetDeletesMessages() throws Exception {
    assertThat(send("tea")).startsWith("sent 1");

    keel.reset();

    assertThat(stored(keel)).isEmpty();
  }

  @Test
  void brokerDiesWithAKilledJvm(@TempDir Path folder) throws Exception {
    Process parent =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Djava.io.tmpdir=" + folder,
                "-cp",
                System.getProperty("java.class.path"),
                Parent.class.getName())
            .redirectError(Redirect.DISCARD)
            .start();
    try {
      assertThat(parent.inputReader().readLine()).isEqualTo("started");
      ProcessHandle broker = parent.children().findFirst().orElseThrow();
      assertThat(broker.info().command()).isPresent();

      parent.toHandle().destroyForcibly();

      // An orphan that nobody reaps still counts as alive, but it has no program.
      await().atMost(60, SECONDS).until(() -> broker.info().command().isEmpty());
    } finally {
      parent.destroyForcibly();
    }
  }

  /** Holds a broker until it is killed, or until the test's JVM ends. */
  static final class Parent {
    public static void main(String[] arguments) throws Exception {
      KeelBroker broker = new KeelBroker();
      broker.beforeEach(null);
      System.out.println("started");
      System.in.read();
      broker.afterEach(null);
    }
  }
}
