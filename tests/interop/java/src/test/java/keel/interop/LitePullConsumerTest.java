package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static keel.interop.fixture.Messages.texts;
import static keel.interop.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import keel.interop.fixture.ClientVersion;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.protocol.SerializeType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The lite pull consumer: subscribe, assign, seek and commit. */
class LitePullConsumerTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @ParameterizedTest
  @EnumSource
  void subscriberReadsEveryQueue(SerializeType headers) throws Exception {
    sandbox.useHeaders(headers);
    Topic topic = sandbox.newTopic(4);
    List<String> sent = numbered("lite", 60);
    sandbox.send(topic, sent);

    DefaultLitePullConsumer consumer =
        sandbox.newLitePuller(sandbox.uniqueName(), client -> client.subscribe(topic.name(), "*"));

    assertThat(poll(consumer, 60)).containsExactlyInAnyOrderElementsOf(sent);
  }

  @Test
  void assigneeReadsOnlyItsQueue() throws Exception {
    Topic topic = sandbox.newTopic(2);
    sandbox.send(topic, List.of("a", "b", "c", "d"));

    DefaultLitePullConsumer consumer = assignee(sandbox.uniqueName(), topic.queue(1));

    assertThat(consumer.fetchMessageQueues(topic.name()))
        .containsExactlyInAnyOrderElementsOf(topic.queues());
    assertThat(poll(consumer, 2)).containsExactly("b", "d");
  }

  @Test
  void seekReadsAgainFromTheOffset() throws Exception {
    Topic topic = sandbox.newTopic(1);
    List<String> sent = numbered("seek", 10);
    sandbox.send(topic, sent);
    DefaultLitePullConsumer consumer = assignee(sandbox.uniqueName(), topic.queue(0));
    assertThat(poll(consumer, 10)).isEqualTo(sent);

    consumer.seek(topic.queue(0), 6);

    assertThat(poll(consumer, 4)).isEqualTo(sent.subList(6, 10));
  }

  @Test
  void successorStartsAtTheCommitNotAtWhatWasRead() throws Exception {
    Topic topic = sandbox.newTopic(1);
    String group = sandbox.uniqueName();
    List<String> uncommitted = numbered("uncommitted", 5);
    sandbox.send(topic, numbered("committed", 5));
    DefaultLitePullConsumer first = assignee(group, topic.queue(0));
    poll(first, 5);
    ClientVersion.commit(first);
    sandbox.admin().awaitCommitted(group, topic.queue(0), 5);
    sandbox.send(topic, uncommitted);
    poll(first, 5);
    first.shutdown();

    assertThat(poll(assignee(group, topic.queue(0)), 5)).isEqualTo(uncommitted);
  }

  private DefaultLitePullConsumer assignee(String group, MessageQueue queue) throws Exception {
    return sandbox.newLitePuller(
        group,
        client -> {
          client.setAutoCommit(false);
          client.assign(List.of(queue));
        });
  }

  private static List<String> poll(DefaultLitePullConsumer consumer, int count) {
    List<String> received = new ArrayList<>();
    eventually(
        () -> {
          received.addAll(texts(consumer.poll(100)));
          assertThat(received).hasSizeGreaterThanOrEqualTo(count);
        });
    return received;
  }
}
