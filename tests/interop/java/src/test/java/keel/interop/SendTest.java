package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static keel.interop.fixture.Messages.texts;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import keel.interop.fixture.Puller;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageClientExt;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.remoting.protocol.SerializeType;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The four ways to send, each with JSON and with binary headers. */
class SendTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @ParameterizedTest
  @EnumSource
  void syncSendsAreNumberedPerQueue(SerializeType headers) throws Exception {
    sandbox.useHeaders(headers);
    Topic topic = sandbox.newTopic(2);

    List<SendResult> results = sandbox.send(topic, List.of("a", "b", "c", "d"));

    assertThat(results).extracting(SendResult::getQueueOffset).containsExactly(0L, 0L, 1L, 1L);
    assertThat(results)
        .extracting(result -> result.getMessageQueue().getQueueId())
        .containsExactly(0, 1, 0, 1);
    Puller puller = sandbox.newPuller();
    assertThat(texts(puller.read(topic.queue(0), 2))).containsExactly("a", "c");
    assertThat(texts(puller.read(topic.queue(1), 2))).containsExactly("b", "d");
  }

  @ParameterizedTest
  @EnumSource
  void asyncSendsAreEachToldTheirOwnOffset(SerializeType headers) throws Exception {
    sandbox.useHeaders(headers);
    Topic topic = sandbox.newTopic(1);
    Map<String, CompletableFuture<SendResult>> answers = new HashMap<>();

    for (String text : numbered("async", 200)) {
      answers.put(text, sendAsync(topic.message(text)));
    }

    List<String> stored = texts(sandbox.newPuller().read(topic.queue(0), 200));
    assertThat(stored).containsExactlyInAnyOrderElementsOf(answers.keySet());
    for (int offset = 0; offset < stored.size(); offset++) {
      SendResult result = answers.get(stored.get(offset)).get();
      assertThat(result.getSendStatus()).isEqualTo(SendStatus.SEND_OK);
      assertThat(result.getQueueOffset()).isEqualTo(offset);
    }
  }

  @ParameterizedTest
  @EnumSource
  void oneWaySendsAreStored(SerializeType headers) throws Exception {
    sandbox.useHeaders(headers);
    Topic topic = sandbox.newTopic(1);
    List<String> sent = numbered("one-way", 50);

    for (String text : sent) {
      sandbox.producer().sendOneway(topic.message(text));
    }

    assertThat(texts(sandbox.newPuller().read(topic.queue(0), 50)))
        .containsExactlyInAnyOrderElementsOf(sent);
  }

  @ParameterizedTest
  @EnumSource
  void batchBecomesConsecutiveMessages(SerializeType headers) throws Exception {
    sandbox.useHeaders(headers);
    Topic topic = sandbox.newTopic(1);
    sandbox.send(topic, List.of("before"));
    List<Message> batch =
        List.of(topic.tagged("x", "one"), topic.tagged("y", "two"), topic.message("three"));
    batch.get(1).setFlag(7);
    batch.get(2).putUserProperty("only", "here");

    SendResult result = sandbox.producer().send(batch);

    assertThat(result.getSendStatus()).isEqualTo(SendStatus.SEND_OK);
    assertThat(result.getQueueOffset()).isEqualTo(1);
    List<MessageExt> stored = sandbox.newPuller().read(topic.queue(0), 4).subList(1, 4);
    assertThat(texts(stored)).containsExactly("one", "two", "three");
    assertThat(stored).extracting(MessageExt::getQueueOffset).containsExactly(1L, 2L, 3L);
    assertThat(stored).extracting(MessageExt::getTags).containsExactly("x", "y", null);
    assertThat(stored).extracting(MessageExt::getFlag).containsExactly(0, 7, 0);
    assertThat(stored)
        .extracting(message -> message.getUserProperty("only"))
        .containsExactly(null, null, "here");
    assertThat(stored)
        .extracting(MessageExt::getMsgId)
        .containsExactly(result.getMsgId().split(","));
    assertThat(stored)
        .extracting(message -> ((MessageClientExt) message).getOffsetMsgId())
        .containsExactly(result.getOffsetMsgId().split(","));
  }

  private CompletableFuture<SendResult> sendAsync(Message message) throws Exception {
    CompletableFuture<SendResult> answer = new CompletableFuture<>();
    sandbox
        .producer()
        .send(
            message,
            new SendCallback() {
              @Override
              public void onSuccess(SendResult result) {
                answer.complete(result);
              }

              @Override
              public void onException(Throwable failure) {
                answer.completeExceptionally(failure);
              }
            });
    return answer;
  }
}
