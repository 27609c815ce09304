package keel.interop;

import static keel.interop.fixture.Messages.texts;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import keel.interop.fixture.Member;
import keel.interop.fixture.Puller;
import keel.interop.fixture.Sandbox;
import keel.interop.fixture.Topic;
import org.apache.rocketmq.client.consumer.PullResult;
import org.apache.rocketmq.client.consumer.PullStatus;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Subscriptions by tag. */
class TagFilterTest {
  @RegisterExtension final Sandbox sandbox = new Sandbox();

  @Test
  void pushConsumerGetsOnlyItsTags() throws Exception {
    Topic topic = topicTagged("red", "green", null, "蓝", "redder", "red");

    assertThat(consume(topic, "red || 蓝", "red-5")).containsExactly("red-0", "蓝-3", "red-5");
  }

  @Test
  void starAlsoMatchesUntaggedMessages() throws Exception {
    Topic topic = topicTagged("red", null, "green");

    assertThat(consume(topic, "*", "green-2")).containsExactly("red-0", "null-1", "green-2");
  }

  @Test
  void tagsWithOneHashAreToldApart() throws Exception {
    // "Aa" and "BB" both hash to 2112.
    Topic topic = topicTagged("Aa", "BB", "BB", "Aa", "BB");

    assertThat(consume(topic, "Aa", "Aa-3")).containsExactly("Aa-0", "Aa-3");
    assertThat(consume(topic, "BB", "BB-4")).containsExactly("BB-1", "BB-2", "BB-4");
  }

  /** The client filters as well, so only a pull's status and limit show that the broker did. */
  @Test
  void brokerSkipsWhatDoesNotMatch() throws Exception {
    Topic topic = topicTagged("red", "red", "green", "red");
    Puller puller = sandbox.newPuller();

    PullResult one = puller.pull(topic.queue(0), "green", 0, 1);
    PullResult none = puller.pull(topic.queue(0), "blue", 0, 32);

    assertThat(texts(one.getMsgFoundList())).containsExactly("green-2");
    assertThat(none.getPullStatus()).isEqualTo(PullStatus.NO_MATCHED_MSG);
    assertThat(none.getNextBeginOffset()).isEqualTo(4);
  }

  @Test
  void groupProgressPassesSkippedMessages() throws Exception {
    Topic topic = topicTagged("green", "green", "green");
    String group = sandbox.uniqueName();

    Member member =
        sandbox.newMember(group, topic, consumer -> consumer.subscribe(topic.name(), "red"));

    sandbox.admin().awaitCommitted(group, topic.queue(0), 3);
    assertThat(member.inbox().texts()).isEmpty();
  }

  /** One queue with a message "tag-offset" for each tag. */
  private Topic topicTagged(String... tags) throws Exception {
    Topic topic = sandbox.newTopic(1);
    for (int offset = 0; offset < tags.length; offset++) {
      String tag = tags[offset];
      String text = tag + "-" + offset;
      sandbox.send(tag == null ? topic.message(text) : topic.tagged(tag, text), topic.queue(0));
    }
    sandbox.admin().awaitMaxOffset(topic.queue(0), tags.length);
    return topic;
  }

  private List<String> consume(Topic topic, String tags, String last) throws Exception {
    return sandbox
        .newMember(sandbox.uniqueName(), topic, consumer -> consumer.subscribe(topic.name(), tags))
        .inbox()
        .await(List.of(last));
  }
}
