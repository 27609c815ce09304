package helpers;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.Map;
import keel.junit.KeelBroker;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;

/** The base of test classes that differ only in their static fields. */
@SpringBootTest(
    classes = SharedContext.Application.class,
    properties = {"rocketmq.producer.group=shop", "rocketmq.producer.send-message-timeout=30000"})
abstract class SharedContext {
  private static final Map<String, RocketMQTemplate> templatesByBroker = new HashMap<>();

  @Autowired RocketMQTemplate template;

  /** Classes with one broker must share a context, and that broker must outlive the first. */
  void assertContextSendsTo(KeelBroker keel) {
    String body = getClass().getSimpleName();

    template.syncSend("orders", body);

    assertThat(keel.run("consume", "orders", "--until-end")).contains(body);
    assertThat(templatesByBroker.computeIfAbsent(keel.nameServer(), broker -> template))
        .isSameAs(template);
  }

  @SpringBootConfiguration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  static class Application {}
}
