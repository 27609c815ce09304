package keel.interop.operators;

import static keel.interop.operators.Application.message;
import static keel.interop.operators.Server.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.remoting.RPCHook;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;

/** Runs each command of mqadmin, and holds the manual's table against what comes of it. */
class EveryCommandTest {
  private static final RPCHook ROOT =
      new AclClientRPCHook(new SessionCredentials("root", "root-secret"));
  private static final String TABLES =
      """
      listen = "127.0.0.1:0"
      [topics.orders]
      queues = 1
      [users.root]
      secret = "root-secret"
      admin = true
      read_secrets = true
      """;

  @Test
  void eachCommandWorksOrIsRefusedAsTheManualSays() throws Exception {
    assumeTrue(Server.RELEASE.equals("5"), "the table is about release 5");
    Server keel = new Server(Server.KEEL, "serve", "-c", Server.configure("commands", TABLES));
    Server other = new Server(Server.KEEL, "serve", "-c", Server.configure("copies", TABLES));
    DefaultMQProducer producer = new DefaultMQProducer("shop", ROOT, true, null);
    Application.connect(producer, keel);
    producer.start();
    Application billing = new Application(keel, "billing", "orders", ROOT);
    try {
      SendResult sent = producer.send(message("orders", "one"));
      eventually(
          () ->
              assertThat(Mqadmin.run(keel, "consumerProgress -g billing", ROOT))
                  .contains("orders broker-a 0 1 1 "));
      eventually(
          () ->
              assertThat(Mqadmin.run(keel, "printMsg -t RMQ_SYS_TRACE_TOPIC", ROOT))
                  .contains(sent.getMsgId()));
      Files.writeString(Path.of("some-topics.json"), "[{\"topicName\": \"listed\"}]");
      Files.writeString(Path.of("some-groups.json"), "[{\"groupName\": \"listers\"}]");
      runAll(
          keel,
          Map.of(
              "BROKER",
              keel.address("remoting"),
              "OTHER",
              other.address("remoting"),
              "ID",
              sent.getMsgId(),
              "POSITION",
              sent.getOffsetMsgId()));
    } finally {
      billing.consumer.shutdown();
      producer.shutdown();
      keel.stop();
      other.stop();
    }
  }

  private static void runAll(Server keel, Map<String, String> values) throws Exception {
    Map<String, Boolean> works = readManual();
    List<String> tried = new ArrayList<>();
    SoftAssertions softly = new SoftAssertions();
    for (String line :
        Files.readAllLines(Server.REPOSITORY.resolve("tests/interop/operators/commands.txt"))) {
      if (line.isEmpty() || line.startsWith("#")) {
        continue;
      }
      for (Map.Entry<String, String> value : values.entrySet()) {
        line = line.replace("$" + value.getKey(), value.getValue());
      }
      String[] parts = line.split(" => ");
      String name = parts[0].split(" ")[0];
      tried.add(name);
      String output = run(keel, parts[0]);
      softly.assertThat(output).as(line).containsPattern(Pattern.compile(parts[1], Pattern.DOTALL));
      if (works.getOrDefault(name, false)) {
        softly.assertThat(output).as(line).doesNotContain("Exception", "not supported");
      } else {
        softly.assertThat(output).as(line).doesNotContain("success");
      }
    }
    softly.assertThat(tried).hasSameElementsAs(Mqadmin.commandNames());
    softly.assertThat(works.keySet()).hasSameElementsAs(Mqadmin.commandNames());
    softly.assertAll();
  }

  /** The command clusterRT measures until it is interrupted, and then prints that it was. */
  private static String run(Server keel, String line) throws Exception {
    if (!line.startsWith("clusterRT")) {
      return Mqadmin.run(keel, line, ROOT);
    }
    CompletableFuture<String> output = new CompletableFuture<>();
    Thread thread = new Thread(() -> output.complete(Mqadmin.run(keel, line, ROOT)));
    thread.start();
    eventually(
        () ->
            assertThat(List.of(thread.getStackTrace()).subList(0, 2).toString())
                .contains("sleep", "SendMsgRTCommand"));
    thread.interrupt();
    return output.get(1, TimeUnit.MINUTES).split("org.apache")[0];
  }

  /** Whether each command is listed as working. */
  private static Map<String, Boolean> readManual() throws IOException {
    String section =
        Files.readString(Server.REPOSITORY.resolve("docs/compatibility.md"))
            .split("## `mqadmin`")[1]
            .split("\n## ")[0];
    Map<String, Boolean> works = new HashMap<>();
    for (String row : section.lines().filter(line -> line.startsWith("| `")).toList()) {
      String[] cells = row.split("\\|");
      Pattern.compile("`(\\w+)`")
          .matcher(cells[1])
          .results()
          .forEach(name -> works.put(name.group(1), cells[2].strip().startsWith("Work")));
    }
    return works;
  }
}
