// `keel send` and `keel consume`.

#include <keel/client/pull_consumer.hpp>
#include <set>
#include <sstream>
#include "e2e/commands/fixture.hpp"
#include "support/files.hpp"

namespace keel::test {
namespace {

using Streams = WithShell;
using OwnBrokerStreams = WithShell;

TEST(OwnBrokerPipe, AMillionLinesComeOutIdentical) {
  const BrokerProcess broker{R"(
      transport.remoting = {listen = '127.0.0.1:0', nameserver_listen = '127.0.0.1:0'}
      storage.commitlog = {}
      replication.standalone = {})"};
  const Shell shell{broker.address("nameserver")};
  std::string lines;
  for (int i = 0; i < 1'000'000; ++i)
    lines += i % 1'000 == 7 ? "\n" : std::to_string(i) + " \t é\x1b\xff \n";
  shell.keel({"topic", "create", "lines", "--queues", "1"});
  shell.keel({"send", "lines"}, lines);
  EXPECT_TRUE(shell.keel({"consume", "lines", "--until-end"}) == lines);
}

TEST_F(Streams, ANewcomerNeedsNoTopic) {
  EXPECT_EQ(keel({"send", topic}, "hello"), "sent 1 message to " + topic + "\n");
  EXPECT_TRUE(becomes([&] { return run({"consume", topic, "--count", "1"}).output; }, "hello\n"));
}

TEST_F(Streams, AFileFromWindowsReadsLikeACleanOne) {
  const std::string saved = "\xEF\xBB\xBFone\r\ntwo\r\n";
  fill(topic, 1, 0);
  keel({"send", topic}, saved);
  keel({"send", topic, "--raw"}, saved);
  EXPECT_EQ(keel({"consume", topic, "--count", "4"}), "one\ntwo\n" + saved);
  EXPECT_TRUE(exits(1, {"send", topic}, "UTF-16", std::string{"\xFF\xFEo\0\n\0", 6}));
  EXPECT_THAT(keel({"send", topic}, "\xEF\xBB\xBF"), HasSubstr("sent 0 messages"));
}

TEST_F(Streams, OptionsReachTheMessageAndFiltersSelectByThem) {
  fill(topic, 1, 2);
  const json receipt =
      report({"send", topic, "--tag", "paid", "--key", "k1", "--key", "k2", "--property", "sum=1=1",
              "--property", "total=150", "--message-group", "user-3"},
             "\xff");
  await_messages(topic, 3);
  const json got = report({"consume", topic, "--tag", "paid || shipped", "--until-end"});
  EXPECT_EQ(got["id"], receipt["id"]);
  EXPECT_EQ(got["keys"], json({"k1", "k2"}));
  EXPECT_EQ(got["properties"], json({{"sum", "1=1"}, {"total", "150"}}));
  EXPECT_EQ(got["message_group"], "user-3");
  EXPECT_EQ(got["body_base64"], "/w==");
  EXPECT_EQ(keel({"consume", topic, "--sql", "total > 100", "--until-end"}), "\xff\n");
  EXPECT_EQ(keel({"consume", topic, "--sql", "total > 200", "--until-end"}), "");
  EXPECT_EQ(run({"consume", topic, "--sql", "total >"}).exit_code, 1);
}

TEST_F(Streams, ADelayedLineComesLater) {
  fill(topic, 1, 0);
  keel({"send", topic, "--delay", "2s"}, "later");
  keel({"send", topic}, "now");
  EXPECT_EQ(keel({"consume", topic, "--count", "2"}), "now\nlater\n");
}

TEST_F(Streams, OnlyAGroupMovesOnAndOnlyPastWhatWasPrinted) {
  fill(topic, 1, 10);
  EXPECT_EQ(keel({"consume", topic, "--count", "2"}), "0\n1\n");
  EXPECT_EQ(report({"topic", "describe", topic})["groups"], json::array());
  EXPECT_EQ(keel({"consume", topic, "--group", group, "--count", "3"}), numbered_lines(0, 3));

  KeelProcess full =
      start({"-c", "exec keel consume " + topic + " --group " + group + " >/dev/full"}, "sh");
  EXPECT_EQ(full.wait(), 1);
  EXPECT_EQ(keel({"consume", topic, "--group", group, "--until-end"}), numbered_lines(3, 10));
  EXPECT_EQ(keel({"consume", topic, "--group", group, "--until-end"}), "");
}

TEST_F(Streams, AMemberCommitsWhenItIsInterrupted) {
  fill(topic, 1, 1);
  KeelProcess member = start({"consume", topic, "--group", group});
  EXPECT_EQ(member.read_line(), "0\n");
  EXPECT_EQ(member.stop(SIGINT), 0);
  EXPECT_EQ(report({"group", "describe", group})["lag"], 0);
}

TEST_F(OwnBrokerStreams, AMemberSkipsNothingOfATopicThatIsMadeAgain) {
  keel({"send", topic, "--message-group", "m"}, numbered_lines(0, 5));
  KeelProcess member = start({"consume", topic, "--group", group});
  for (int i = 0; i < 5; ++i) member.read_line();
  keel({"topic", "delete", topic});
  ASSERT_TRUE(becomes([&] { return member.errors(); }, HasSubstr("does not exist")));
  keel({"send", topic, "--message-group", "m"}, numbered_lines(100, 110));
  EXPECT_EQ(member.read_line(), "100\n");
}

TEST_F(OwnBrokerStreams, AReaderWithoutAGroupSkipsNothingOfATopicThatIsMadeAgain) {
  fill(topic, 1, 3);
  auto reader = must(client::PullConsumer::create({.connection = {name_server()}}));
  reader.seek(must(reader.queues(topic)).at(0), 0);
  ASSERT_EQ(must(reader.poll(std::chrono::minutes{1})).size(), 3);
  keel({"topic", "delete", topic});
  fill(topic, 1, 5);
  // A pull that was waiting when the topic went has failed.
  auto messages = reader.poll(std::chrono::minutes{1});
  if (!messages) messages = reader.poll(std::chrono::minutes{1});
  EXPECT_EQ(must(messages).size(), 5);
}

TEST_F(OwnBrokerStreams, AGroupsOwnStartGoesBeforeTheMembers) {
  fill(topic, 1, 5);
  keel({"group", "set", group, "--start", "last"});
  EXPECT_EQ(keel({"consume", topic, "--group", group, "--until-end"}), "");
  keel({"send", topic}, "new");
  EXPECT_EQ(keel({"consume", topic, "--group", group, "--until-end"}), "new\n");
}

TEST_F(OwnBrokerStreams, ABacklogThatTheGroupMayNotReadIsAFailure) {
  fill(topic, 1, 5);
  keel({"group", "set", group, "--enabled", "false"});
  EXPECT_TRUE(exits(1, {"consume", topic, "--group", group, "--until-end"}, "--enabled true"));
}

TEST_F(OwnBrokerStreams, ASendWhoseReceiptsAreNotReadSaysWhereItStopped) {
  KeelProcess pipeline =
      start({"-c", "seq 50000 | keel send " + topic + " --json | head -1"}, "/bin/sh");
  EXPECT_TRUE(becomes([&] { return pipeline.errors(); }, HasSubstr("stopped at line")));
}

TEST_F(OwnBrokerStreams, APropertyIsGivenOnce) {
  EXPECT_TRUE(exits(2, {"send", topic, "--property", "a=1", "--property", "a=2"}, "once"));
}

TEST_F(OwnBrokerStreams, AMemberLeavesAnotherTopicsRetryAlone) {
  const std::string other = name("other");
  fill(topic, 1, 0);
  fill(other, 1, 1);
  bury(other, group, 1);
  keel({"dlq", "redrive", group});
  EXPECT_TRUE(exits(1, {"consume", topic, "--group", group}, other));
  EXPECT_EQ(keel({"consume", other, "--group", group, "--count", "1"}), "0\n");
}

TEST_F(OwnBrokerStreams, OnlyThePrintedMessageIsFailed) {
  fill(topic, 1, 3);
  keel({"group", "set", group, "--max-retries", "0"});
  EXPECT_TRUE(exits(2, {"consume", topic, "--fail"}, "Add --group"));

  EXPECT_EQ(keel({"consume", topic, "--group", group, "--count", "1", "--fail"}), "0\n");

  EXPECT_EQ(keel({"consume", "%DLQ%" + group, "--until-end"}), "0\n");
  EXPECT_EQ(keel({"consume", topic, "--group", group, "--until-end"}), "1\n2\n");
}

TEST_F(OwnBrokerStreams, AMessageOfAFifoTopicIsNotFailed) {
  keel({"topic", "create", topic, "--message-type", "fifo"});
  EXPECT_TRUE(exits(1, {"consume", topic, "--group", group, "--fail", "--until-end"}, "overtake"));
}

TEST(OwnBrokerPipe, AFailureIsReportedAgainUntilTheBrokerTakesIt) {
  const BrokerProcess broker{R"(
      broker.test_controls = true
      transport.remoting = {listen = "127.0.0.1:0", nameserver_listen = "127.0.0.1:0"}
      [storage.memory]
      [storage.faulty]
      [replication.standalone]
      [filter.tag])"};
  const Shell shell{broker.address("nameserver")};
  shell.fill("t", 1, 2);
  shell.keel({"group", "set", "g", "--max-retries", "0"});
  shell.keel({"fault", "set", "--send-errors", "100"});
  KeelProcess member = shell.start({"consume", "t", "--group", "g", "--fail", "--count", "2"});
  ASSERT_TRUE(becomes([&] { return member.errors(); }, HasSubstr("storage.faulty")));

  shell.keel({"fault", "clear"});

  EXPECT_EQ(member.read_line(), "0\n");
  EXPECT_EQ(member.read_line(), "1\n");
  EXPECT_EQ(shell.keel({"consume", "%DLQ%g", "--until-end"}), "0\n1\n");
}

TEST_F(OwnBrokerStreams, AMemberWhoseReaderHasStalledStillEnds) {
  fill(topic, 1, 100'000);
  KeelProcess member = start({"consume", topic, "--group", group});
  member.read_line();
  const auto signal_and_look = [&] {
    kill(member.pid(), SIGTERM);
    return read_file("/proc/" + std::to_string(member.pid()) + "/stat");
  };
  EXPECT_TRUE(becomes(signal_and_look, HasSubstr(") Z ")));
}

TEST_F(Streams, ReadingStartsWhereItIsTold) {
  fill(topic, 1, 2);
  for (const char* early : {"first", "1h", "2020-01-01", "2020-01-01 08:00",
                            "2020-01-01T08:00:00+08:00", "1577836800000"}) {
    EXPECT_EQ(keel({"consume", topic, "--from", early, "--until-end"}), "0\n1\n") << early;
  }
  for (const char* late : {"last", "2999-01-01T00:00:00Z"}) {
    EXPECT_EQ(keel({"consume", topic, "--from", late, "--until-end"}), "") << late;
  }
  EXPECT_TRUE(
      exits(2, {"consume", topic, "--from", "yesterday"}, "--from cannot be \"yesterday\""));
}

// Apache's broker hangs up on a tag that is not UTF-8.
TEST_F(OwnBrokerStreams, MessageTextCannotDriveATerminal) {
  fill(topic, 1, 0);
  keel({"send", topic, "--key", "k", "--tag", "\x1b[2J \x9b"}, "\x1b]0;owned\a\xc2\x9b");
  await_messages(topic, 1);
  for (const std::string& command :
       {"keel consume " + topic + " --count 1", "keel consume " + topic + " --count 1 --json",
        "keel message find " + topic + " --key k"}) {
    const std::string shown = start({"-qec", command, "/dev/null"}, "script").read_rest();
    EXPECT_THAT(shown, HasSubstr("]0;owned"));
    EXPECT_EQ(shown.find_first_of("\x1b\a\x9b"), std::string::npos) << shown;
  }
}

TEST_F(OwnBrokerStreams, ALineThatIsTooLongIsNamedAndThoseBeforeItAreKept) {
  fill(topic, 1, 0);
  EXPECT_TRUE(exits(1, {"send", topic}, "stopped at line 3",
                    "a\nb\n" + std::string(5 << 20, 'x') + "\nd\n"));
  EXPECT_TRUE(exits(1, {"send", topic}, "longer than 15MiB", std::string(17 << 20, 'x')));
  EXPECT_EQ(keel({"consume", topic, "--until-end"}), "a\nb\n");
}

struct JsonInput : WithShell {
  /// Without where and when they were stored.
  std::set<json> messages_of(const std::string& name) const {
    std::istringstream lines{keel({"consume", name, "--until-end", "--json"})};
    std::set<json> messages;
    for (std::string line; std::getline(lines, line);) {
      json message = json::parse(line);
      for (const char* member : {"topic", "broker", "queue", "offset", "stored_at"})
        message.erase(member);
      messages.insert(message);
    }
    return messages;
  }
};

TEST_F(JsonInput, MovesWholeMessages) {
  const std::string target = topic + "-moved";
  for (const std::string& name : {topic, target}) keel({"topic", "create", name, "--queues", "4"});
  keel({"send", topic, "--tag", "paid", "--key", "a", "--key", "b", "--property", "region=eu"},
       "one\n\xff\xfe\n");
  for (const char* name : {"x", "y"})
    keel({"send", topic, "--message-group", name}, numbered_lines(0, 20));
  await_messages(topic, 42);
  keel({"send", target, "--json-input"}, keel({"consume", topic, "--until-end", "--json"}));
  await_messages(target, 42);
  EXPECT_EQ(messages_of(target), messages_of(topic));
}

TEST_F(JsonInput, StopsAtTheFirstLineThatIsNoMessage) {
  keel({"topic", "create", topic});
  const std::string good = "\xEF\xBB\xBF{\"body\": \"a\"}\r\n\r\n";
  const Arguments bad_lines{
      "text",
      R"({"tag": "t"})",
      R"({"body": 1})",
      R"({"body": "", "Tag": "t"})",
      R"({"body": "", "properties": {"a": "\u0001"}})",
      R"({"body":)" + std::string(200'000, '[') + std::string(200'000, ']') + "}"};
  for (const std::string& bad : bad_lines)
    EXPECT_TRUE(exits(1, {"send", topic, "--json-input"}, "stopped at line 3", good + bad))
        << bad.substr(0, 50);
  await_messages(topic, static_cast<int>(bad_lines.size()));
  EXPECT_TRUE(exits(2, {"send", topic, "--json-input", "--tag", "t"}, "no other option"));
}

}  // namespace
}  // namespace keel::test
