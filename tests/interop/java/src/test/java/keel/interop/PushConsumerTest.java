package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import keel.interop.fixture.ClientVersion;
import keel.interop.fixture.Inbox;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.remoting.protocol.SerializeType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Push consumers in clustering and broadcasting groups. */
class PushConsumerTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @ParameterizedTest
  @EnumSource
  void receivesBacklogAndNewMessagesOnce(SerializeType headers) throws Exception {
    sandbox.useHeaders(headers);
    Topic topic = sandbox.newTopic(4);
    List<String> backlog = numbered("backlog", 200);
    List<String> live = numbered("live", 20);
    sandbox.send(topic, backlog);

    Inbox inbox = sandbox.newMember(sandbox.uniqueName(), topic).inbox();
    assertThat(inbox.await(backlog)).hasSize(200);
    sandbox.send(topic, live);

    assertThat(inbox.await(live)).hasSize(220);
  }

  @Test
  void groupResumesFromItsCommittedOffset() throws Exception {
    Topic topic = sandbox.newTopic(1);
    String group = sandbox.uniqueName();
    List<String> early = numbered("early", 10);
    List<String> late = numbered("late", 10);
    sandbox.send(topic, early);
    Member first = sandbox.newMember(group, topic);
    first.inbox().await(early);
    sandbox.admin().awaitCommitted(group, topic.queue(0), 10);
    first.consumer().shutdown();

    sandbox.send(topic, late);

    assertThat(sandbox.newMember(group, topic).inbox().await(late)).isEqualTo(late);
  }

  @Test
  void groupsDoNotShareProgress() throws Exception {
    Topic topic = sandbox.newTopic(1);
    String firstGroup = sandbox.uniqueName();
    List<String> sent = numbered("shared", 10);
    sandbox.send(topic, sent);
    sandbox.newMember(firstGroup, topic);
    sandbox.admin().awaitCommitted(firstGroup, topic.queue(0), 10);

    assertThat(sandbox.newMember(sandbox.uniqueName(), topic).inbox().await(sent)).isEqualTo(sent);
  }

  @Test
  void broadcastReachesEveryMember() throws Exception {
    Topic topic = sandbox.newTopic(4);
    String group = sandbox.uniqueName();
    List<Member> members = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      members.add(sandbox.newMember(group, topic, ClientVersion::broadcast));
    }
    List<String> sent = numbered("to-all", 40);

    sandbox.send(topic, sent);

    for (Member member : members) {
      assertThat(member.inbox().await(sent)).hasSize(40);
    }
  }
}
