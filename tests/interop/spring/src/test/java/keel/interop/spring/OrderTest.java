package keel.interop.spring;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.IntStream;
import keel.interop.spring.fixture.Application;
import keel.interop.spring.fixture.Inbox;
import keel.interop.spring.fixture.Topics;
import org.apache.rocketmq.spring.annotation.ConsumeMode;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;

@SpringBootTest(
    classes = {Application.class, OrderTest.Steps.class, OrderTest.StumblesOnB.class},
    properties = "rocketmq.producer.group=order-producer")
class OrderTest {
  private static final String STEPS = "steps";
  private static final String LETTERS = "letters";

  record Step(String key, int number) {}

  @RocketMQMessageListener(topic = STEPS, consumerGroup = STEPS, consumeMode = ConsumeMode.ORDERLY)
  static class Steps extends Inbox<Step> implements RocketMQListener<Step> {
    @Override
    public void onMessage(Step message) {
      add(message);
    }
  }

  @RocketMQMessageListener(
      topic = LETTERS,
      consumerGroup = LETTERS,
      consumeMode = ConsumeMode.ORDERLY)
  static class StumblesOnB extends Inbox<String> implements RocketMQListener<String> {
    @Override
    public void onMessage(String letter) {
      boolean stumbles = letter.equals("b") && !arrived().contains("b");
      add(letter);
      if (stumbles) {
        throw new IllegalStateException("not yet");
      }
    }
  }

  @Autowired RocketMQTemplate template;
  @Autowired Steps steps;
  @Autowired StumblesOnB stumblesOnB;

  @BeforeAll
  static void createTopics() throws Exception {
    Topics.create(4, STEPS, LETTERS);
  }

  @Test
  void eachHashKeyKeepsItsOrder() {
    List<String> keys = List.of("a", "b", "c", "d", "e", "f");
    List<Integer> numbers = IntStream.range(0, 20).boxed().toList();

    for (int number : numbers) {
      keys.forEach(key -> template.syncSendOrderly(STEPS, new Step(key, number), key));
    }

    List<Step> arrived = steps.await(keys.size() * numbers.size());
    for (String key : keys) {
      assertThat(arrived)
          .filteredOn(step -> step.key().equals(key))
          .extracting(Step::number)
          .isEqualTo(numbers);
    }
  }

  @Test
  void exceptionHoldsBackItsQueue() {
    List.of("a", "b", "c").forEach(letter -> template.syncSendOrderly(LETTERS, letter, "one key"));

    assertThat(stumblesOnB.await(4)).containsExactly("a", "b", "b", "c");
  }
}
