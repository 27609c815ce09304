package keel.interop.grpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import keel.interop.grpc.fixture.Sandbox;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What Apache's tools are told about gRPC consumers. */
class MemberListTest {
  @RegisterExtension final Sandbox sandbox = Sandbox.with("[topics.jobs]");

  @Test
  void membersHaveAVersionAndTheConsumeTypeOfTheirKind() throws Exception {
    sandbox.clients().receiver("simple", "jobs");
    sandbox.clients().pushConsumer("push", "jobs");

    assertThat(membersOf("simple")).contains("CONSUME_ACTIVELY", "\"version\":479");
    assertThat(membersOf("push")).contains("CONSUME_PASSIVELY", "\"version\":479");
  }

  private String membersOf(String group) throws Exception {
    return new String(sandbox.askBroker(203, Map.of("consumerGroup", group), "").getBody(), UTF_8);
  }
}
