package keel.interop;

import static keel.interop.fixture.Messages.texts;
import static keel.interop.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.Set;
import keel.interop.fixture.Codes;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.producer.SendResult;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What the name server says, and how topics come to be in it. */
class RoutingTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @Test
  void clusterInfoNamesTheBroker() throws Exception {
    var cluster = sandbox.admin().api().getBrokerClusterInfo(10_000);

    assertThat(cluster.getClusterAddrTable())
        .isEqualTo(Map.of("DefaultCluster", Set.of("broker-a")));
    assertThat(cluster.getBrokerAddrTable().get("broker-a").getBrokerAddrs())
        .isEqualTo(Map.of(0L, sandbox.admin().brokerAddress()));
  }

  @Test
  void firstSendCreatesTheTopicWithFourQueues() throws Exception {
    Topic topic = new Topic(sandbox.uniqueName(), 4);
    assertThat(sandbox.admin().routedQueues(topic.name())).isZero();

    SendResult result = sandbox.producer().send(topic.message("first"));

    eventually(() -> assertThat(sandbox.admin().routedQueues(topic.name())).isEqualTo(4));
    assertThat(texts(sandbox.newPuller().read(result.getMessageQueue(), 1)))
        .containsExactly("first");
  }

  @Test
  void firstHeartbeatRoutesTheRetryTopicOfTheGroup() throws Exception {
    String group = sandbox.uniqueName();

    sandbox.newMember(group, sandbox.newTopic(1));

    eventually(() -> assertThat(sandbox.admin().routedQueues("%RETRY%" + group)).isEqualTo(1));
  }

  @Test
  void unknownRequestIsAnsweredAsSuch() throws Exception {
    int unassigned = 31_999;

    assertThat(sandbox.admin().askBroker(unassigned, Map.of()).getCode())
        .isEqualTo(Codes.UNKNOWN_REQUEST);
    assertThat(sandbox.admin().askNameServer(unassigned, Map.of()).getCode())
        .isEqualTo(Codes.UNKNOWN_REQUEST);
  }
}
