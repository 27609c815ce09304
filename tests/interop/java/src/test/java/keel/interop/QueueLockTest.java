package keel.interop;

import static org.assertj.core.api.Assertions.assertThat;

import keel.interop.fixture.Admin;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The locks that give each queue one orderly reader per group. */
class QueueLockTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  private Admin admin;
  private String group;
  private MessageQueue held;
  private MessageQueue free;

  @BeforeEach
  void lockOneOfTwoQueues() throws Exception {
    Topic topic = sandbox.newTopic(2);
    admin = sandbox.admin();
    group = sandbox.uniqueName();
    held = topic.queue(0);
    free = topic.queue(1);
    assertThat(admin.lock(group, "holder", held)).containsExactly(held);
  }

  @Test
  void rivalGetsOnlyWhatIsFree() throws Exception {
    assertThat(admin.lock(group, "rival", held, free)).containsExactly(free);
  }

  @Test
  void holderRenewsItsLock() throws Exception {
    assertThat(admin.lock(group, "holder", held, free)).containsExactlyInAnyOrder(held, free);
  }

  @Test
  void groupsLockIndependently() throws Exception {
    assertThat(admin.lock(sandbox.uniqueName(), "rival", held)).containsExactly(held);
  }

  @Test
  void onlyTheHolderCanUnlock() throws Exception {
    admin.unlock(group, "rival", held);
    assertThat(admin.lock(group, "rival", held)).isEmpty();

    admin.unlock(group, "holder", held);
    assertThat(admin.lock(group, "rival", held)).containsExactly(held);
  }
}
