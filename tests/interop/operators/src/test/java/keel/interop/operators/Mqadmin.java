package keel.interop.operators;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.tools.command.MQAdminStartup;
import org.apache.rocketmq.tools.command.SubCommand;

/** Runs Apache's command line tool in this process. */
final class Mqadmin {
  static {
    try {
      // Release 4.9 does not start without this file, which is not in its jars.
      Files.createDirectories(Path.of("conf"));
      Files.writeString(Path.of("conf/logback_tools.xml"), "<configuration/>");
      System.setProperty("rocketmq.home.dir", Path.of("").toAbsolutePath().toString());

    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private Mqadmin() {}

  static List<String> commandNames() {
    commands().clear();
    MQAdminStartup.initCommand();
    return commands().stream().map(command -> ((SubCommand) command).commandName()).toList();
  }

  private static List<?> commands() {
    String name = Server.RELEASE.equals("5") ? "SUB_COMMANDS" : "subCommandList";
    try {
      var commands = MQAdminStartup.class.getDeclaredField(name);
      commands.setAccessible(true);
      return (List<?>) commands.get(null);
    } catch (ReflectiveOperationException missing) {
      throw new IllegalStateException(missing);
    }
  }

  /** What the command prints to both streams, with each run of spaces as one. */
  static String run(Server keel, String line, RPCHook signer) {
    // A command object works once, and the tool would use that of an earlier call.
    commands().clear();
    PrintStream out = System.out;
    PrintStream err = System.err;
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    System.setOut(new PrintStream(printed, true, UTF_8));
    System.setErr(System.out);
    try {
      MQAdminStartup.main0((line + " -n " + keel.address("nameserver")).split(" "), signer);
    } finally {
      System.setOut(out);
      System.setErr(err);
    }
    return printed.toString(UTF_8).replaceAll("[ \t]+", " ");
  }
}
