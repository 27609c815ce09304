package helpers;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.atomic.AtomicInteger;
import keel.junit.KeelBroker;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;

/** The base of two test classes that Spring gives one context. Each has its own static field. */
@SpringBootTest(
    classes = SharedContext.Application.class,
    properties = {"rocketmq.producer.group=shop", "rocketmq.producer.send-message-timeout=30000"})
abstract class SharedContext {
  private static final AtomicInteger contextsBuilt = new AtomicInteger();

  @Autowired RocketMQTemplate template;

  /** Whichever class runs second finds out whether the context's broker is still there. */
  void assertContextSendsTo(KeelBroker keel) {
    String body = getClass().getSimpleName();

    template.syncSend("orders", body);

    assertThat(keel.run("consume", "orders", "--until-end")).contains(body);
    assertThat(contextsBuilt).hasValue(1);
  }

  @SpringBootConfiguration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  static class Application {
    Application() {
      contextsBuilt.incrementAndGet();
    }
  }
}
