package keel.interop;

import static keel.interop.fixture.Messages.numbered;
import static keel.interop.fixture.Waiting.eventually;
import static keel.interop.fixture.Waiting.nextMillisecond;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Moving a group to a point in time, in a queue that holds two old and two recent messages. */
class ResetOffsetTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  private Topic topic;
  private String group;
  private long betweenOldAndRecentMs;

  @BeforeEach
  void sendOldThenRecent() throws Exception {
    topic = sandbox.newTopic(1);
    group = sandbox.uniqueName();
    sandbox.admin().createGroup(group);
    sandbox.send(topic, numbered("old", 2));
    betweenOldAndRecentMs = nextMillisecond();
    sandbox.send(topic, numbered("recent", 2));
    sandbox.admin().awaitMaxOffset(topic.queue(0), 4);
  }

  @Test
  void liveGroupReadsAgainFromTheTime() throws Exception {
    Member member = sandbox.newMember(group, topic);
    sandbox.admin().awaitCommitted(group, topic.queue(0), 4);

    assertThat(sandbox.admin().reset(group, topic, betweenOldAndRecentMs))
        .isEqualTo(Map.of(topic.queue(0), 2L));
    sandbox.send(topic, List.of("new"));

    eventually(
        () ->
            assertThat(member.inbox().texts())
                .endsWith("recent-0", "recent-1", "new")
                .containsOnlyOnce("old-0", "old-1")
                .filteredOn("recent-0"::equals)
                .hasSize(2));
  }

  @Test
  void offlineGroupResumesFromTheTime() throws Exception {
    sandbox.admin().commit(group, topic.queue(0), 4);

    assertThat(sandbox.admin().reset(group, topic, betweenOldAndRecentMs))
        .isEqualTo(Map.of(topic.queue(0), 2L));

    assertThat(sandbox.newMember(group, topic).inbox().await(List.of("recent-1")))
        .containsExactly("recent-0", "recent-1");
  }

  @Test
  void resetToTheEndSkipsTheBacklog() throws Exception {
    sandbox.admin().commit(group, topic.queue(0), 1);

    assertThat(sandbox.admin().reset(group, topic, -1)).isEqualTo(Map.of(topic.queue(0), 4L));
    sandbox.send(topic, List.of("new"));

    assertThat(sandbox.newMember(group, topic).inbox().await(List.of("new")))
        .containsExactly("new");
  }
}
