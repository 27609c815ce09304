package keel.interop.operators;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;

/** Keel or Apache's servers, as a child process that has printed its ready line. */
final class Server {
  static final Path REPOSITORY = Path.of(System.getProperty("interop.repository"));
  static final String KEEL = System.getenv("KEEL_BIN");

  /** Of Apache's tools, clients and broker: "5" or "4.9". */
  static final String RELEASE = System.getProperty("interop.release");

  private final Process process;
  private final Map<String, String> addresses = new HashMap<>();

  Server(String... command) throws IOException {
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.redirectError(Redirect.appendTo(Path.of("servers.log").toFile()));
    builder.environment().put("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1");
    process = builder.start();
    Runtime.getRuntime().addShutdownHook(new Thread(process::destroy));
    String ready = process.inputReader().readLine();
    assertThat(ready).as("the ready line; see servers.log").isNotNull();
    for (String field : ready.substring("ready ".length()).split(" ")) {
      addresses.put(field.split("=")[0], field.split("=")[1]);
    }
  }

  /** Writes Keel's configuration. `more` continues [transport.remoting]. */
  static String configure(String name, String more) throws IOException {
    String tables =
        """
        broker.test_controls = true
        storage.commitlog.path = "%s-data"
        replication.standalone = {}
        filter.tag = {}
        [transport.remoting]
        nameserver_listen = "127.0.0.1:0"
        """;
    return Files.writeString(Path.of(name + ".toml"), tables.formatted(name) + more).toString();
  }

  /** What a command prints, to either stream. */
  static String keel(String... arguments) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of(KEEL));
    command.addAll(List.of(arguments));
    Process run = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = String.join("\n", run.inputReader().lines().toList());
    run.waitFor();
    return output;
  }

  static void eventually(ThrowingRunnable assertion) {
    Awaitility.await()
        .atMost(Duration.ofSeconds(90))
        .pollInSameThread()
        .ignoreExceptions()
        .untilAsserted(assertion);
  }

  String address(String name) {
    return addresses.get(name);
  }

  void stop() throws InterruptedException {
    process.destroy();
    process.waitFor();
  }
}
