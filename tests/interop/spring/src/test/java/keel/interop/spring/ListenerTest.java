package keel.interop.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.util.List;
import java.util.stream.IntStream;
import keel.interop.spring.fixture.Application;
import keel.interop.spring.fixture.Inbox;
import keel.interop.spring.fixture.Topics;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.spring.annotation.ConsumeMode;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;

@SpringBootTest(
    classes = {
      Application.class,
      ListenerTest.Invoices.class,
      ListenerTest.RedOrBlue.class,
      ListenerTest.FailsTwice.class
    },
    properties = "rocketmq.producer.group=listener-producer")
class ListenerTest {
  private static final String INVOICES = "invoices";
  private static final String COLOURS = "colours";
  private static final String FAILING = "failing";

  record Invoice(int number, String customer) {}

  @RocketMQMessageListener(topic = INVOICES, consumerGroup = INVOICES)
  static class Invoices extends Inbox<Invoice> implements RocketMQListener<Invoice> {
    @Override
    public void onMessage(Invoice message) {
      add(message);
    }
  }

  @RocketMQMessageListener(
      topic = COLOURS,
      consumerGroup = COLOURS,
      selectorExpression = "red || blue",
      consumeMode = ConsumeMode.ORDERLY)
  static class RedOrBlue extends Inbox<String> implements RocketMQListener<String> {
    @Override
    public void onMessage(String message) {
      add(message);
    }
  }

  @RocketMQMessageListener(topic = FAILING, consumerGroup = FAILING)
  static class FailsTwice extends Inbox<MessageExt> implements RocketMQListener<MessageExt> {
    @Override
    public void onMessage(MessageExt message) {
      add(message);
      if (message.getReconsumeTimes() < 2) {
        throw new IllegalStateException("not yet");
      }
    }
  }

  @Autowired RocketMQTemplate template;
  @Autowired Invoices invoices;
  @Autowired RedOrBlue redOrBlue;
  @Autowired FailsTwice failsTwice;

  @BeforeAll
  static void createTopics() throws Exception {
    Topics.create(4, INVOICES);
    Topics.create(1, COLOURS, FAILING, "%RETRY%" + FAILING);
  }

  @Test
  void everyPayloadArrivesAsAnObject() {
    List<Invoice> sent = IntStream.range(0, 100).mapToObj(n -> new Invoice(n, "Zoë")).toList();

    sent.forEach(invoice -> template.convertAndSend(INVOICES, invoice));

    assertThat(invoices.await(sent.size())).containsExactlyInAnyOrderElementsOf(sent);
  }

  @Test
  void tagsSelectMessages() {
    List.of("red", "green", "blue").forEach(tag -> template.syncSend(COLOURS + ":" + tag, tag));

    assertThat(redOrBlue.await(2)).containsExactly("red", "blue");
  }

  @Test
  void exceptionBringsTheMessageBack() {
    String id = template.syncSend(FAILING, "stubborn").getMsgId();

    assertThat(failsTwice.await(3))
        .extracting(MessageExt::getMsgId, MessageExt::getReconsumeTimes)
        .containsExactly(tuple(id, 0), tuple(id, 1), tuple(id, 2));
  }
}
