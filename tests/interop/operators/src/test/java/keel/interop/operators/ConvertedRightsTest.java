package keel.interop.operators;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.AclException;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.junit.jupiter.api.Test;

/** A converted user may do just what Apache's ACL library lets it do. */
class ConvertedRightsTest {
  private static final List<String> USERS = List.of("narrower", "broader", "mistyped");
  private static final String ACCOUNTS =
      """
      accounts:
        - accessKey: narrower
          secretKey: 1234567
          defaultTopicPerm: DENY
          defaultGroupPerm: DENY
          topicPerms: [orders=SUB|PUB, "order_*=PUB", news=PUB, news=SUB, "%RETRY%audit=SUB"]
          groupPerms: [billing=SUB, audit=DENY]
        - accessKey: broader
          secretKey: 1234567
          defaultTopicPerm: PUB|SUB
          defaultGroupPerm: SUB
          topicPerms: [orders=PUB | SUB, "*=DENY", news = SUB]
          groupPerms: [audit=PUB]
        - accessKey: mistyped
          secretKey: 1234567
          defaultTopicPerm: ANY
          defaultGroupPerm: SUB
          topicPerms: [orders=pub, news=ANY, order_eu=SUB]
      """;

  @Test
  void keelRefusesWhatApachesLibraryRefusesAndNoMore() throws Exception {
    assumeTrue(Server.RELEASE.equals("4.9"), "5.5 no longer reads plain_acl.yml");
    Files.createDirectories(Path.of("conf"));
    Files.writeString(Path.of("conf/plain_acl.yml"), ACCOUNTS);
    System.setProperty("rocketmq.home.dir", Path.of("").toAbsolutePath().toString());
    Object validator =
        Class.forName("org.apache.rocketmq.acl.plain.PlainAccessValidator")
            .getConstructor()
            .newInstance();
    String users =
        Server.keel("config", "convert", "conf/plain_acl.yml")
            .lines()
            .filter(line -> !line.contains("warning: "))
            .collect(Collectors.joining("\n"));
    String file = Server.configure("converted", "listen = '127.0.0.1:0'\n" + users);

    Server keel = new Server(Server.KEEL, "serve", "-c", file);
    try (Wire wire = new Wire(keel)) {
      List<Boolean> verdicts = new ArrayList<>();
      for (String user : USERS) {
        for (RemotingCommand request : requests()) {
          new AclClientRPCHook(new SessionCredentials(user, "1234567"))
              .doBeforeRequest("", request);
          boolean allowed = allows(validator, request);
          assertThat(wire.ask(request).getCode() != 16).as("%s", request).isEqualTo(allowed);
          verdicts.add(allowed);
        }
      }
      assertThat(verdicts).contains(true, false);
    } finally {
      keel.stop();
    }
  }

  private static List<RemotingCommand> requests() throws Exception {
    List<RemotingCommand> all = new ArrayList<>();
    for (String topic : List.of("orders", "order_eu", "news", "other")) {
      all.add(Wire.send(topic));
      for (String group : List.of("billing", "audit", "strangers")) {
        RemotingCommand pull = RemotingCommand.createRequestCommand(11, null);
        Map.of(
                "topic",
                topic,
                "consumerGroup",
                group,
                "queueId",
                "0",
                "queueOffset",
                "0",
                "maxMsgNums",
                "1",
                "sysFlag",
                "4")
            .forEach(pull::addExtField);
        all.add(pull);
      }
    }
    RemotingCommand reply = Wire.send("DefaultCluster_REPLY_TOPIC");
    reply.setCode(325);
    all.add(reply);
    return all;
  }

  private static boolean allows(Object validator, RemotingCommand request) throws Exception {
    Method parse = validator.getClass().getMethod("parse", RemotingCommand.class, String.class);
    Method validate = validator.getClass().getMethod("validate", parse.getReturnType());
    try {
      validate.invoke(validator, parse.invoke(validator, request, "127.0.0.1:1"));
      return true;
    } catch (InvocationTargetException refusal) {
      assertThat(refusal.getCause()).isInstanceOf(AclException.class);
      return false;
    }
  }
}
