package keel.interop;

import static keel.interop.fixture.Refusals.assertStartRefused;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import keel.interop.fixture.KeelOnly;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A filter that the client has never heard of, reached through its SQL92 selector. */
@KeelOnly
class RegexFilterTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @Test
  void memberGetsWhatMatches() throws Exception {
    Topic topic = sandbox.newTopic(1);
    sandbox.send(topic, List.of("no region"));
    for (String region : List.of("eu-west-1", "us-east-1", "eu-west-x", "eu-north-22")) {
      Message message = topic.message(region);
      message.putUserProperty("region", region);
      sandbox.send(message, topic.queue(0));
    }

    Member member =
        sandbox.newMember(
            sandbox.uniqueName(),
            topic,
            consumer ->
                consumer.subscribe(
                    topic.name(), MessageSelector.bySql("regex: region ~ ^eu-[a-z]+-\\d+$")));

    assertThat(member.inbox().await(List.of("eu-north-22")))
        .containsExactly("eu-west-1", "eu-north-22");
  }

  @ParameterizedTest
  @ValueSource(strings = {"regex: region ~ (eu", "regex: region"})
  void faultyExpressionStopsTheStart(String expression) throws Exception {
    assertThat(assertStartRefused(sandbox, expression)).isNotBlank();
  }
}
