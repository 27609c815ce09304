package keel.interop;

import static keel.interop.fixture.Messages.texts;
import static keel.interop.fixture.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import keel.interop.fixture.Codes;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import keel.interop.fixture.Transactor;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Topics with a {@code message.type}, which binds only gRPC sends. */
class TopicTypeTest {
  enum Kind {
    NORMAL,
    FIFO,
    DELAY,
    TRANSACTION
  }

  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @ParameterizedTest
  @EnumSource
  void typedTopicDeliversItsOwnKind(Kind kind) throws Exception {
    Topic topic = typedTopic(kind.name());

    if (kind == Kind.TRANSACTION) {
      new Transactor(sandbox, sandbox.uniqueName(), topic, LocalTransactionState.UNKNOW)
          .send(topic.message("typed"), LocalTransactionState.COMMIT_MESSAGE);
    } else {
      send(topic, kind);
    }

    assertThat(texts(sandbox.newPuller().read(topic.queue(0), 1))).containsExactly("typed");
  }

  @Test
  void untypedTopicTakesEveryKind() throws Exception {
    assertTakesEveryKind(sandbox.newTopic(1));
  }

  @Test
  @KeelOnly
  void mixedTopicTakesEveryKind() throws Exception {
    assertTakesEveryKind(typedTopic("MIXED"));
  }

  @ParameterizedTest
  @EnumSource
  void typedTopicTakesTheOtherKindsToo(Kind type) throws Exception {
    assertTakesEveryKind(typedTopic(type.name()));
  }

  @ParameterizedTest
  @EnumSource(names = {"FIFO", "TRANSACTION"})
  @KeelOnly
  void delayCannotBeCombinedWith(Kind other) throws Exception {
    Topic topic = sandbox.newTopic(1);
    Message timer = message(topic, other);
    MessageAccessor.putProperty(timer, "TIMER_DELAY_MS", "1000");

    assertRefused(Codes.ILLEGAL_MESSAGE, () -> send(topic, Kind.DELAY, other));
    assertRefused(Codes.ILLEGAL_MESSAGE, () -> sandbox.send(timer, topic.queue(0)));
  }

  private void assertTakesEveryKind(Topic topic) throws Exception {
    for (Kind kind : Kind.values()) {
      send(topic, kind);
    }
    // The half message stays out of sight.
    assertThat(sandbox.newPuller().read(topic.queue(0), 3)).hasSize(3);
  }

  private void send(Topic topic, Kind... kinds) throws Exception {
    sandbox.send(message(topic, kinds), topic.queue(0));
  }

  private Message message(Topic topic, Kind... kinds) {
    Message message = topic.message("typed");
    List<Kind> wanted = List.of(kinds);
    if (wanted.contains(Kind.FIFO)) {
      MessageAccessor.putProperty(message, "__SHARDINGKEY", "customer-1");
    }
    if (wanted.contains(Kind.DELAY)) {
      message.setDelayTimeLevel(1);
    }
    if (wanted.contains(Kind.TRANSACTION)) {
      Transactor.markAsHalf(message, sandbox.producer().getProducerGroup());
    }
    return message;
  }

  /** Spelled out, because client 4.9 knows nothing of attributes. */
  private Topic typedTopic(String type) throws Exception {
    String name = sandbox.uniqueName();
    Map<String, String> fields =
        Map.of(
            "topic",
            name,
            "defaultTopic",
            "TBW102",
            "readQueueNums",
            "1",
            "writeQueueNums",
            "1",
            "perm",
            "6",
            "topicFilterType",
            "SINGLE_TAG",
            "order",
            "false",
            "attributes",
            "+message.type=" + type);
    assertThat(sandbox.admin().askBroker(Codes.PUT_TOPIC, fields).getCode())
        .isEqualTo(Codes.SUCCESS);
    return sandbox.admin().awaitTopic(name, 1);
  }
}
