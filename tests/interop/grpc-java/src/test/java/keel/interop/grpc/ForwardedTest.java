package keel.interop.grpc;

import keel.interop.grpc.fixture.ThroughProxy;
import org.junit.jupiter.api.Nested;

/** A forwarded call behaves as one that the broker serves itself, so the same tests must pass. */
class ForwardedTest {
  @Nested
  @ThroughProxy
  class Access extends AccessTest {}

  @Nested
  @ThroughProxy
  class Delays extends DelayTest {}

  @Nested
  @ThroughProxy
  class Fifo extends FifoTest {}

  @Nested
  @ThroughProxy
  class Filters extends FilterTest {}

  @Nested
  @ThroughProxy
  class Lite extends LiteTopicTest {}

  @Nested
  @ThroughProxy
  class Members extends MemberListTest {}

  @Nested
  @ThroughProxy
  class PluginKinds extends PluginKindsTest {}

  @Nested
  @ThroughProxy
  class Priorities extends PriorityTest {}

  @Nested
  @ThroughProxy
  class Retries extends RetryTest {}

  @Nested
  @ThroughProxy
  class Sends extends SendTest {}

  @Nested
  @ThroughProxy
  class SimpleConsumers extends SimpleConsumerTest {}

  @Nested
  @ThroughProxy
  class TopicTypes extends TopicTypeTest {}

  @Nested
  @ThroughProxy
  class Transactions extends TransactionTest {}
}
