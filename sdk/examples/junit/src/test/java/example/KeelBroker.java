package example;

import com.alibaba.fastjson2.JSON;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Gives each test a broker of its own. */
public final class KeelBroker implements BeforeEachCallback, AfterEachCallback {
  private static final String KEEL = System.getProperty("keel", "keel");

  private Process process;
  private String nameServer;

  @Override
  public void beforeEach(ExtensionContext context) throws Exception {
    Path configuration = Path.of(getClass().getResource("/keel.toml").toURI());
    Path ready = Files.createTempFile("keel", ".json");
    process =
        new ProcessBuilder(
                KEEL, "serve", "-c", configuration.toString(), "--ready-file", ready.toString())
            .redirectError(Redirect.INHERIT)
            .start();
    // The file is written before the one line of output.
    if (process.inputReader().readLine() == null) {
      throw new IllegalStateException("keel did not start; see its standard error");
    }
    nameServer = JSON.parseObject(Files.readString(ready)).getString("nameserver");
  }

  @Override
  public void afterEach(ExtensionContext context) throws InterruptedException {
    if (process != null) {
      process.destroy();
      process.waitFor();
    }
  }

  public String nameServer() {
    return nameServer;
  }

  /** Runs a command against this broker, as in {@code run("clock", "advance", "2h")}. */
  public void run(String... arguments) throws IOException, InterruptedException {
    List<String> line = new ArrayList<>(List.of(KEEL));
    line.addAll(List.of(arguments));
    line.addAll(List.of("-n", nameServer));
    Process command = new ProcessBuilder(line).redirectErrorStream(true).start();
    List<String> output = command.inputReader().lines().toList();
    if (command.waitFor() != 0) {
      throw new IllegalStateException(String.join("\n", output));
    }
  }
}
