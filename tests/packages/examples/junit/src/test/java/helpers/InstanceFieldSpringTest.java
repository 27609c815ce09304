package helpers;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import keel.junit.KeelBroker;
import org.junit.jupiter.api.Test;
import org.springframework.test.context.TestContextManager;

class InstanceFieldSpringTest {
  @Test
  void springRefusesABrokerForEachTest() {
    assertThatThrownBy(() -> new TestContextManager(WithInstanceField.class))
        .hasMessageContaining("Make that field static");
  }

  static class WithInstanceField extends SharedContext {
    final KeelBroker keel = new KeelBroker();
  }
}
