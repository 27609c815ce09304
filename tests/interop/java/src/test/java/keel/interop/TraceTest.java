package keel.interop;

import static keel.interop.fixture.Messages.text;
import static keel.interop.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import keel.interop.fixture.Inbox;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.trace.TraceContext;
import org.apache.rocketmq.client.trace.TraceDataEncoder;
import org.apache.rocketmq.client.trace.TraceType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The records that clients write about a message when tracing is on. */
class TraceTest {
  private static final String TRACE_TOPIC = "RMQ_SYS_TRACE_TOPIC";

  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @Test
  void sendAndConsumptionAreFoundByTheMessageId() throws Exception {
    Topic topic = sandbox.newTopic(1);
    DefaultMQProducer producer =
        sandbox.start(
            new DefaultMQProducer(sandbox.uniqueName(), true, TRACE_TOPIC), unchanged -> {});
    sandbox.startConsumer(
        new DefaultMQPushConsumer(sandbox.uniqueName(), true, TRACE_TOPIC),
        consumer -> {
          consumer.subscribe(topic.name(), "*");
          consumer.registerMessageListener(new Inbox());
        });

    String id = producer.send(topic.message("traced")).getMsgId();

    eventually(
        () ->
            assertThat(sandbox.admin().findByKey(TRACE_TOPIC, id))
                .flatMap(trace -> TraceDataEncoder.decoderFromTraceDataString(text(trace)))
                .extracting(TraceContext::getTraceType)
                .containsOnly(TraceType.Pub, TraceType.SubBefore, TraceType.SubAfter));
  }
}
