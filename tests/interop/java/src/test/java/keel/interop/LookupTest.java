package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static keel.interop.fixture.Messages.texts;
import static keel.interop.fixture.Waiting.eventually;
import static keel.interop.fixture.Waiting.nextMillisecond;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import keel.interop.fixture.Admin;
import keel.interop.fixture.Messages;
import keel.interop.fixture.Puller;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageClientIDSetter;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Finding messages by key, unique key, offset id and time. */
class LookupTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  private Topic topic;
  private Admin admin;

  @BeforeEach
  void createTopic() throws Exception {
    topic = sandbox.newTopic(2);
    admin = sandbox.admin();
  }

  @Test
  void eachKeyFindsItsMessagesInItsTopic() throws Exception {
    Topic other = sandbox.newTopic(1);
    sandbox.send(keyed(other, "elsewhere", "shared"), other.queue(0));
    sandbox.send(keyed(topic, "first", "shared own"), topic.queue(0));
    sandbox.send(keyed(topic, "second", "shared"), topic.queue(1));

    eventually(
        () ->
            assertThat(texts(admin.findByKey(topic.name(), "shared")))
                .containsExactlyInAnyOrder("first", "second"));
    assertThat(texts(admin.findByKey(topic.name(), "own"))).containsExactly("first");
    assertThat(admin.findByKey(topic.name(), "absent")).isEmpty();
  }

  @Test
  void keySearchKeepsToItsLimitAndItsPeriod() throws Exception {
    long minuteAgoMs = System.currentTimeMillis() - 60_000;
    for (String text : numbered("hit", 5)) {
      sandbox.send(keyed(topic, text, "key"), topic.queue(0));
    }
    eventually(() -> assertThat(admin.findByKey(topic.name(), "key")).hasSize(5));

    assertThat(admin.findByKey(topic.name(), "key", 2, minuteAgoMs, Long.MAX_VALUE)).hasSize(2);
    assertThat(admin.findByKey(topic.name(), "key", 32, 0, minuteAgoMs)).isEmpty();
    assertThat(admin.findByKey(topic.name(), "key", 32, minuteAgoMs + 120_000, Long.MAX_VALUE))
        .isEmpty();
  }

  @Test
  void keysInsideABatchAreFound() throws Exception {
    sandbox.producer().send(List.of(keyed(topic, "first", "one"), keyed(topic, "second", "two")));

    eventually(
        () -> assertThat(texts(admin.findByKey(topic.name(), "two"))).containsExactly("second"));
  }

  @Test
  void uniqueKeyFindsItsMessage() throws Exception {
    String key = sandbox.send(topic, numbered("unique", 3)).get(1).getMsgId();

    eventually(
        () ->
            assertThat(admin.findByUniqueKey(topic.name(), key).map(Messages::text))
                .hasValue("unique-1"));
    assertThat(admin.findByUniqueKey(topic.name(), MessageClientIDSetter.createUniqID())).isEmpty();
  }

  @Test
  @SuppressWarnings("deprecation") // Its replacement is in the admin tools, not in the client.
  void offsetIdFindsItsMessage() throws Exception {
    SendResult sent = sandbox.send(topic, numbered("placed", 4)).get(3);

    MessageExt found = sandbox.producer().viewMessage(topic.name(), sent.getOffsetMsgId());

    assertThat(found)
        .extracting(
            Messages::text,
            MessageExt::getMsgId,
            MessageExt::getQueueId,
            MessageExt::getQueueOffset)
        .containsExactly("placed-3", sent.getMsgId(), 1, 1L);
  }

  @Test
  void timeFindsItsOffsetToTheMillisecond() throws Exception {
    MessageQueue queue = topic.queue(0);
    for (String text : numbered("timed", 4)) {
      nextMillisecond();
      sandbox.send(topic.message(text), queue);
    }
    Puller puller = sandbox.newPuller();

    for (MessageExt message : puller.read(queue, 4)) {
      assertThat(puller.offsetAt(queue, message.getStoreTimestamp()))
          .isEqualTo(message.getQueueOffset());
      assertThat(puller.offsetAt(queue, message.getStoreTimestamp() + 1))
          .isEqualTo(message.getQueueOffset() + 1);
    }
  }

  private static Message keyed(Topic topic, String text, String keys) {
    Message message = topic.message(text);
    message.setKeys(keys);
    return message;
  }
}
