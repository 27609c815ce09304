// SIGHUP.

#include <atomic>
#include <thread>

#include "authoring/fixture.hpp"

namespace keel::test {
namespace {

class Reload : public ::testing::Test {
 protected:
  void start(const std::string& tables) {
    configure(tables);
    broker.emplace(Arguments{"serve", "-c", "keel.toml", "--ready-file", "ready"}, folder.path());
    ASSERT_THAT(broker->read_line(), HasSubstr("ready")) << broker->errors();
    connection.nameservers = json::parse(read_file(folder.path() / "ready")).at("nameserver");
  }

  /// What the broker then logs.
  std::string reload(const std::string& tables) {
    configure(tables);
    const std::size_t before = broker->errors().size();
    kill(broker->pid(), SIGHUP);
    const auto news = [&] { return broker->errors().substr(before); };
    EXPECT_TRUE(becomes(news, ::testing::ContainsRegex("reloaded|cannot reload.*\n")));
    return news();
  }

  /// Writes over the file in place, as `cp` does.
  void install(const std::string& library) const {
    write_file(folder.path() / "plugin.so", read_file(sample(library)));
  }

  Finished consume_one(const std::string& expression) const {
    return Shell{connection.nameservers}.run(
        {"consume", "orders", "--count", "1", "--sql", expression});
  }

  TempDir folder;
  std::optional<KeelProcess> broker;
  client::Connection connection;
  const std::string mine = "[filter.my_plugin]\nlibrary = 'plugin.so'\n";

 private:
  void configure(const std::string& tables) const {
    write_file(folder.path() / "keel.toml", R"(
        transport.remoting = { listen = "127.0.0.1:0", nameserver_listen = "127.0.0.1:0" }
        replication.standalone = {}
        [storage.memory]
        [topics.orders]
        queues = 4
        )" + tables);
  }
};

TEST_F(Reload, AddsAFilterAndTakesOverARebuiltOne) {
  start("");
  must(must(client::Producer::create({connection}))
           .send({.topic = "orders", .body = "Lyon", .properties = {{"region", "eu"}}}));
  EXPECT_EQ(consume_one("my_plugin: region=eu").exit_code, 1);

  install("filter-c");
  EXPECT_THAT(reload(mine), HasSubstr("reloaded"));
  EXPECT_EQ(consume_one("my_plugin: region=eu").output, "Lyon\n");
  EXPECT_EQ(consume_one("my_plugin: anything").exit_code, 1);

  install("filter_lenient");
  EXPECT_THAT(reload(mine), HasSubstr("reloaded"));
  EXPECT_EQ(consume_one("my_plugin: anything").output, "Lyon\n");
}

TEST_F(Reload, UnderLoadLosesNothingAndLetsNothingThrough) {
  install("filter-c");
  start(mine);
  std::atomic<int> matching = 0;
  std::atomic<int> others = 0;
  const auto consumer = must(client::PushConsumer::start(
      {connection, "billing", {{"orders", client::Filter::sql("my_plugin: region=eu")}}},
      [&](std::span<const client::Received> messages) {
        ++(messages[0].body == "eu" ? matching : others);
        return client::Outcome::done;
      }));
  int sent = 0;
  {
    const std::jthread sender{[&](const std::stop_token& stop) {
      auto producer = must(client::Producer::create({connection}));
      for (; !stop.stop_requested(); ++sent) {
        for (const char* region : {"eu", "sa", "na"}) {
          EXPECT_TRUE(producer.send({"orders", region, {}, {}, {{"region", region}}}).ok());
        }
      }
    }};
    for (const char* library :
         {"filter-cpp", "newer_major", "filter-c", "no_match", "filter-cpp"}) {
      install(library);
      EXPECT_THAT(reload(mine), HasSubstr(library[0] == 'f' ? "reloaded" : "nothing has changed"));
      EXPECT_TRUE(becomes([&] { return matching.load(); }, ::testing::Gt(matching.load())));
    }
  }
  EXPECT_TRUE(becomes([&] { return matching.load(); }, sent));
  EXPECT_EQ(others, 0);
}

TEST_F(Reload, NewSettingsOfAnAllocatorMoveTheQueues) {
  install("allocator-c");
  const std::string bound =
      "[groups.billing]\nallocator = 'my_plugin'\n[allocator.my_plugin]\nlibrary = 'plugin.so'\n";
  start(bound);
  const auto first = join_billing(connection, "a");
  const auto second = join_billing(connection, "b");
  EXPECT_TRUE(comes_to_hold(second, {1, 3}));
  reload(bound + "run = 2");
  EXPECT_TRUE(comes_to_hold(second, {2, 3}));
}

TEST_F(Reload, ABadOneLeavesTheOldRunning) {
  install("filter-c");
  start(mine);
  must(must(client::Producer::create({connection}))
           .send({.topic = "orders", .body = "Lyon", .properties = {{"region", "eu"}}}));
  ASSERT_EQ(consume_one("my_plugin: region=eu").output, "Lyon\n");

  const std::string broken =
      mine + "[allocator.broken]\nlibrary = '" + sample("allocator_broken") + "'\n";
  EXPECT_THAT(reload(broken + "flaw = 'refuses'"), HasSubstr("not today"));
  EXPECT_THAT(reload(broken + "flaw = 'crashes'"), HasSubstr("keel plugin check"));
  EXPECT_THAT(reload("[filter"), HasSubstr("keel.toml:7"));
  EXPECT_THAT(reload(""), HasSubstr("my_plugin")) << "it is in use";
  EXPECT_EQ(consume_one("my_plugin: region=eu").output, "Lyon\n");
}

TEST_F(Reload, AFilterThatDiesOnAnExpressionInUseIsRefused) {
  install("filter_lenient");
  start(mine);
  must(must(client::Producer::create({connection})).send({.topic = "orders", .body = "Lyon"}));
  ASSERT_EQ(consume_one("my_plugin: fatal").output, "Lyon\n");
  install("filter_broken");
  EXPECT_THAT(reload(mine), HasSubstr("exits with 1"));
  EXPECT_EQ(consume_one("my_plugin: fatal").output, "Lyon\n");
}

TEST_F(Reload, RefusesWhatCouldNotStartOrLeadAgain) {
  start("[groups.billing]\nallocator = 'circle'\n[allocator.circle]");
  EXPECT_THAT(reload("[groups.new]\nallocator = 'typo'\n[allocator.circle]"), HasSubstr("typo"));
  Shell{connection.nameservers}.keel({"group", "set", "billing", "--allocator", ""});
  EXPECT_THAT(reload(""), HasSubstr("when the broker started"));
}

TEST_F(Reload, NamesTheSettingsThatNeedARestart) {
  start("");
  EXPECT_THAT(reload("[broker]\nname = 'other'\n[filter.tag]"),
              HasSubstr("need a restart: broker.name\n"));
}

}  // namespace
}  // namespace keel::test
