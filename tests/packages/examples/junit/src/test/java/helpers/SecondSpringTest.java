package helpers;

import keel.junit.KeelBroker;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class SecondSpringTest extends SharedContext {
  @RegisterExtension static final KeelBroker keel = new KeelBroker("topics.orders.queues=1");

  @Test
  void cachedContextReachesThisClassesBroker() {
    assertContextSendsTo(keel);
  }
}
