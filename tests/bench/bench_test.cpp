#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "remoting/json_reader.hpp"
#include "support/broker_process.hpp"
#include "support/keel_process.hpp"
#include "support/remoting_client.hpp"
#include "support/results.hpp"
#include "support/temp_dir.hpp"

namespace keel::test {
namespace {

using testing::HasSubstr;

class Bench : public testing::Test {
 protected:
  Finished run(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "bench");
    return run_keel(std::move(arguments), directory_.path(),
                    {"NAMESRV_ADDR=" + broker_.address("nameserver")});
  }

  remoting::JsonDocument report_of(std::vector<std::string> arguments) {
    arguments.emplace_back("--json");
    const Finished finished = run(std::move(arguments));
    EXPECT_EQ(finished.exit_code, 0) << finished.errors;
    return must(remoting::JsonDocument::parse(finished.output));
  }

  RemotingClient connect() { return RemotingClient{broker_.address("remoting")}; }
  void stop_broker() { broker_.terminate(); }

 private:
  TempDir directory_;
  BrokerProcess broker_{R"(
      [transport.remoting]
      listen = "127.0.0.1:0"
      nameserver_listen = "127.0.0.1:0"
      [storage.memory]
      [replication.standalone]
      [filter.tag]
      [filter.sql92])"};
};

TEST_F(Bench, DrainsExactlyWhatItSent) {
  EXPECT_EQ(report_of({"send", "--count=1003", "--size=100"})["messages"].as<int>(), 1003);
  const auto drained = report_of({"drain"});
  EXPECT_EQ(drained["messages"].as<int>(), 1003);
  EXPECT_EQ(drained["body_bytes"].as<int>(), 100'300);
}

TEST_F(Bench, GivesEachMessageATagAndItsOwnKey) {
  ASSERT_EQ(run({"send", "--count=160"}).exit_code, 0);
  RemotingClient client = connect();
  std::set<std::string> keys;
  for (int queue = 0; queue < 8; ++queue) {
    const Frame reply = client.pull("checker", "keel-bench", queue, 0);
    for (const Message& message : reply.messages()) {
      EXPECT_THAT(message.properties, HasSubstr("TAGS\1TagA"));
      keys.emplace(message.properties.substr(message.properties.find("UNIQ_KEY\1") + 9, 32));
    }
  }
  EXPECT_EQ(keys.size(), 160U);
}

TEST_F(Bench, SelectsAndPopsFromAnyNumberOfQueues) {
  ASSERT_EQ(run({"send", "--count=2400", "--queues=12", "--numbered"}).exit_code, 0);
  EXPECT_EQ(report_of({"drain", "--queues=12", "--sql=n = 107"})["messages"].as<int>(), 24);
  EXPECT_EQ(report_of({"pop", "--queues=12"})["messages"].as<int>(), 2400);
  EXPECT_EQ(run({"pop", "--queues=12"}).exit_code, 1);
}

TEST_F(Bench, DelayedMessagesAreNotThereYet) {
  ASSERT_EQ(run({"send", "--count=8", "--delay=1h"}).exit_code, 0);
  EXPECT_EQ(run({"drain"}).exit_code, 1);
}

TEST_F(Bench, TimesOnlyItsOwnMessagesAndKeepsToItsRate) {
  ASSERT_EQ(run({"send", "--count=1000"}).exit_code, 0);
  const auto report = report_of({"latency", "--rate=200", "--seconds=2"});
  EXPECT_THAT(report["messages"].as<int>().value_or(0),
              testing::AllOf(testing::Gt(0), testing::Le(400)));
}

TEST_F(Bench, APacedRunEndsAtItsCount) {
  const auto report = report_of({"latency", "--rate=1000", "--count=10", "--seconds=86400"});
  EXPECT_EQ(report["messages"].as<int>(), 10);
}

TEST_F(Bench, UsesATopicAsItIs) {
  ASSERT_EQ(run({"send", "--count=32", "--queues=16"}).exit_code, 0);
  ASSERT_EQ(run({"send", "--count=16"}).exit_code, 0);
  ASSERT_EQ(run({"send", "--count=2", "--queues=2"}).exit_code, 0);
  EXPECT_EQ(report_of({"drain"})["messages"].as<int>(), 50);
  EXPECT_THAT(run({"send", "--queues=17"}).errors, HasSubstr("has 16 queues"));
}

TEST_F(Bench, SendsMoreThanASocketTakesAtOnce) {
  const auto sent = report_of({"send", "--count=6", "--size=4000000", "--connections=1"});
  EXPECT_EQ(sent["messages"].as<int>(), 6);
}

TEST_F(Bench, SaysHowToFillAnEmptyTopic) {
  connect().create_topic("empty", 8);
  const Finished finished = run({"drain", "--topic=empty"});
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(finished.errors, HasSubstr("keel bench send --topic empty"));
  EXPECT_THAT(run({"drain", "--topic=empty", "--sql=n = 107"}).errors, HasSubstr("--numbered"));
}

TEST_F(Bench, SaysWhenNoBrokerAnswers) {
  stop_broker();
  const Finished finished = run({"send", "--count=1"});
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(finished.errors, HasSubstr("cannot connect to 127.0.0.1:"));
}

}  // namespace
}  // namespace keel::test
