package keel.interop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static keel.interop.fixture.Messages.numbered;
import static keel.interop.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import keel.interop.fixture.Member;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Apache's push consumer and Keel's C++ one, which {@code keel consume} runs, in one group. */
class MixedGroupTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @Test
  void javaAndCppMembersSplitTheQueues(@TempDir File folder) throws Exception {
    Topic topic = sandbox.newTopic(8);
    String group = sandbox.uniqueName();
    Member java = sandbox.newMember(group, topic);
    Member.awaitBalanced(topic, java);

    File printed = new File(folder, "printed");
    List<String> command = new ArrayList<>(List.of(System.getenv("KEEL_BIN"), "consume"));
    command.addAll(List.of(topic.name(), "--group", group, "-n", sandbox.nameServerAddress()));
    Process cpp =
        new ProcessBuilder(command).redirectOutput(printed).redirectError(Redirect.DISCARD).start();
    try {
      eventually(() -> assertThat(java.queuesOf(topic)).hasSize(4));
      List<String> sent = numbered("m", 80);
      sandbox.send(topic, sent);

      eventually(
          () -> {
            List<String> all = new ArrayList<>(Files.readAllLines(printed.toPath(), UTF_8));
            assertThat(all).hasSize(40);
            all.addAll(java.inbox().texts());
            assertThat(all).containsExactlyInAnyOrderElementsOf(sent);
          });
    } finally {
      cpp.destroy();
    }

    assertThat(cpp.waitFor()).isZero();
    Member.awaitBalanced(topic, java);
    sandbox.send(topic, numbered("after", 8));
    assertThat(java.inbox().await(numbered("after", 8))).isNotEmpty();
    assertThat(java.inbox().texts()).as("the C++ member committed before it left").hasSize(48);
  }
}
