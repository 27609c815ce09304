package helpers;

import keel.junit.KeelBroker;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.RegisterExtension;

/** With one instance for the class, Spring builds the context before JUnit starts the broker. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class OtherSettingsSpringTest extends SharedContext {
  @RegisterExtension static final KeelBroker keel = new KeelBroker("topics.orders.queues=2");

  @Test
  void contextOfItsOwnReachesThisClassesBroker() {
    assertContextSendsTo(keel);
  }
}
