package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static keel.interop.fixture.Messages.text;
import static keel.interop.fixture.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.charset.StandardCharsets;
import java.util.Map;
import keel.interop.fixture.Codes;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import keel.interop.fixture.Waiting;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.utils.MessageUtil;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A producer that waits for the answer of a consumer. */
class RequestReplyTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @Test
  void eachRequesterGetsItsOwnReply() throws Exception {
    Topic topic = sandbox.newTopic(2);
    MessageListenerConcurrently responder =
        (batch, context) -> {
          try {
            sandbox.producer().send(replyTo(batch.get(0)));
            return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
          } catch (Exception failure) {
            throw new IllegalStateException(failure);
          }
        };
    sandbox.newMember(
        sandbox.uniqueName(), topic, consumer -> consumer.registerMessageListener(responder));

    for (String question : numbered("question", 2)) {
      Message reply =
          sandbox
              .newProducer(unchanged -> {})
              .request(topic.message(question), Waiting.PATIENCE.toMillis());

      assertThat(text(reply)).isEqualTo("answer to " + question);
    }
  }

  @Test
  void replyToAnAbsentRequesterFails() throws Exception {
    Topic topic = sandbox.newTopic(1);
    Message request = topic.message("question");
    Map.of("CORRELATION_ID", "1", "REPLY_TO_CLIENT", "127.0.0.1@absent", "TTL", "3000")
        .forEach((name, value) -> MessageAccessor.putProperty(request, name, value));
    sandbox.send(request, topic.queue(0));
    Message reply = replyTo(sandbox.newPuller().read(topic.queue(0), 1).get(0));

    assertRefused(
        Codes.SYSTEM_ERROR, () -> sandbox.send(reply, new Topic(reply.getTopic(), 1).queue(0)));
  }

  private static Message replyTo(Message request) throws MQClientException {
    return MessageUtil.createReplyMessage(
        request, ("answer to " + text(request)).getBytes(StandardCharsets.UTF_8));
  }
}
