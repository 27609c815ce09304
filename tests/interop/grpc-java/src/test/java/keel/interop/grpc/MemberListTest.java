package keel.interop.grpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static keel.interop.grpc.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import keel.interop.grpc.fixture.Sandbox;
import keel.interop.grpc.fixture.Wire;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What Apache's tools are told about gRPC consumers. */
class MemberListTest {
  @RegisterExtension final Sandbox sandbox = Sandbox.with("[topics.jobs]");

  @Test
  void membersHaveAVersionAndTheConsumeTypeOfTheirKind() throws Exception {
    sandbox.clients().receiver("simple", "jobs");
    sandbox.clients().pushConsumer("push", "jobs");

    awaitMembers("simple", "CONSUME_ACTIVELY", "\"version\":479");
    awaitMembers("push", "CONSUME_PASSIVELY", "\"version\":479");
  }

  @Test
  void groupWithAMemberIsNotDeletedUntilThatHasLeft() throws Exception {
    var consumer = sandbox.clients().receiver("workers", "jobs").consumer();

    awaitMembers("workers", "clientId");
    assertThat(sandbox.keel("group", "delete", "workers")).contains("running members");
    assertThat(sandbox.keel("group", "describe", "workers")).doesNotContain("does not say");

    consumer.close();
    eventually(
        () ->
            assertThat(sandbox.keel("group", "delete", "workers"))
                .doesNotContain("running members"));
  }

  @Test
  void consumerWithNoTelemetryStreamIsAMemberUntilItLeaves() throws Exception {
    var wire = sandbox.wire();
    wire.send("jobs", Wire.properties(), new byte[1]);
    assertThat(wire.receive("workers", "jobs")).hasSize(1);

    awaitMembers("workers", "\"clientId\":\"wire\"");
    wire.leave();
    eventually(
        () ->
            assertThat(sandbox.keel("group", "delete", "workers"))
                .doesNotContain("running members"));
  }

  private void awaitMembers(String group, String... expected) {
    eventually(
        () -> {
          var reply = sandbox.askBroker(203, Map.of("consumerGroup", group), "");
          assertThat(reply.getCode()).isZero();
          assertThat(new String(reply.getBody(), UTF_8)).contains(expected);
        });
  }
}
