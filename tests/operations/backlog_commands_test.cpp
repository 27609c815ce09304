// `keel timer`, `transaction`, `topic purge` and `cluster drain`, and their routes in the API, on a
// cluster of two broker groups.

#include <keel/properties.hpp>
#include <thread>

#include "common/text.hpp"
#include "operations/fixture.hpp"

namespace keel::test {
namespace {

using ::testing::IsEmpty;

class TwoBrokerGroups : public ::testing::Test {
 protected:
  std::string toml_of(const std::string& name) const {
    return fmt::format(R"(
        [broker]
        name = "{0}"
        nameservers = ["{1}"]
        test_controls = true
        [storage.commitlog]
        path = "{2}/{0}"
        [replication.standalone]
        [filter.tag]
        [allocator.average]
        [transport.http]
        listen = "127.0.0.1:0"
        [transport.remoting]
        listen = "127.0.0.1:0")",
                       name, names.address("nameserver"), stores.path().string());
  }

  void SetUp() override {
    await_brokers();
    shell.keel({"topic", "create", "orders", "--queues", "1"});
  }

  void await_brokers() const {
    for (const BrokerProcess* broker : {&first, &*second}) {
      ASSERT_TRUE(becomes([&] { return shell.run({"cluster", "status"}).output; },
                          HasSubstr(broker->address("remoting"))));
    }
  }

  void restart_second() {
    second->kill();
    second.emplace(toml_of("broker-b"));
    await_brokers();
  }

  /// The id is its body too.
  static void store(const BrokerProcess& broker, const std::string& id, const FieldMap& more = {}) {
    std::string properties;
    append_property(properties, "UNIQ_KEY", id);
    for (const auto& [name, value] : more) append_property(properties, name, value);
    RemotingClient{broker.address("remoting")}.send("orders", 0, id, properties);
  }

  std::string readable() const { return shell.keel({"consume", "orders", "--until-end"}); }
  Page post(const std::string& path, const json& body) const {
    return fetch(api + path, posting(body.dump()));
  }
  json get(const std::string& path) const { return json::parse(fetch(api + path).text); }

  const FieldMap half{{"TRAN_MSG", "true"}, {"PGROUP", "shop"}};
  const FieldMap delayed{{"TIMER_DELAY_SEC", "3600"}};
  TempDir stores;
  BrokerProcess names{"[transport.remoting]\nnameserver_listen = '127.0.0.1:0'"};
  BrokerProcess first{toml_of("broker-a")};
  std::optional<BrokerProcess> second{std::in_place, toml_of("broker-b")};
  Shell shell{names.address("nameserver")};
  const std::string api = first.address("http") + "/api/";
};

TEST_F(TwoBrokerGroups, PagesOfAKeysMessagesMissNone) {
  std::vector<json> sent;
  for (int i = 0; i < 200; ++i) {
    sent.emplace_back(std::to_string(i));
    store(i % 3 == 0 ? first : *second, sent.back(), {{"KEYS", "common"}});
  }
  for (Arguments command : {Arguments{}, Arguments{"--newest"}}) {
    command.insert(command.begin(), {"message", "find", "--key", "common", "--json"});
    command.insert(command.end(), {"--count", "70"});
    std::vector<json> ids;
    std::vector<json> times;
    for (bool has_more = true; has_more;) {
      const Finished page = shell.run(command);
      std::ranges::copy(column(json::parse(page.output), "id"), std::back_inserter(ids));
      std::ranges::copy(column(json::parse(page.output), "stored_at"), std::back_inserter(times));
      std::string_view hint = page.errors;
      hint.remove_prefix(hint.rfind(' ') + 1);
      if (ids.size() == 70) command.insert(command.end(), {"--after", ""});
      command.back() = take_until(hint, '\n');
      has_more = !command.back().empty();
    }
    EXPECT_THAT(ids, ::testing::UnorderedElementsAreArray(sent));
    if (command.at(5) == "--newest") std::ranges::reverse(times);
    EXPECT_TRUE(std::ranges::is_sorted(times));
  }
}

TEST_F(TwoBrokerGroups, AnEmptyNameIsRefusedAndNeverMeansAll) {
  store(first, "kept");
  shell.keel({"group", "set", "billing"});
  for (const auto& [path, body] :
       std::map<std::string, json>{{"purge", {{"topic", "orders"}, {"broker", ""}}},
                                   {"redrive", {{"group", "billing"}, {"id", ""}}},
                                   {"reset", {{"group", "billing"}, {"topic", ""}, {"to", "last"}}},
                                   {"forget", {{"broker", "broker-b"}, {"replica", ""}}}}) {
    const Page refused = post(path, body);
    EXPECT_EQ(refused.status, 400) << path;
    EXPECT_THAT(refused.text, HasSubstr("is empty")) << path;
  }
  EXPECT_EQ(readable(), "kept\n");
}

TEST_F(TwoBrokerGroups, AStoppedOneIsNamedAndNothingPassesForDoneOrUnknown) {
  store(first, "near");
  store(*second, "far");
  shell.keel({"consume", "orders", "--group", "billing", "--until-end"});
  const auto headers = [&] { return fetch(api + "groups", {"--include"}).text; };
  EXPECT_THAT(headers(), ::testing::Not(HasSubstr("Absent-Brokers")));
  // The first can miss the second only once it has heard of it from the name server.
  ASSERT_TRUE(becomes([&] { return fetch("http://" + first.address("http") + "/metrics").text; },
                      HasSubstr("broker_group=\"broker-b\"")));
  shell.keel({"cluster", "status"});
  second->kill();
  ASSERT_TRUE(becomes(headers, HasSubstr("Absent-Brokers: broker-b")));

  for (const char* path : {"messages?id=far", "topics?topic=other", "groups?group=other"})
    EXPECT_EQ(fetch(api + path).status, 503) << path;
  EXPECT_TRUE(shell.exits(1, {"topic", "describe", "other"}, "broker-b is stopped"));
  EXPECT_TRUE(shell.exits(1, {"topic", "delete", "orders"}, "nothing is deleted"));
  EXPECT_TRUE(shell.exits(1, {"group", "delete", "billing"}, "nothing is deleted"));
  EXPECT_THAT(post("dead-letters/discard", {{"group", "billing"}, {"all", true}}).text,
              HasSubstr("not on broker-b"));
  EXPECT_THAT(post("reset", {{"group", "billing"}, {"to", "first"}}).text,
              HasSubstr("except on broker-b"));
  EXPECT_EQ(shell.keel({"consume", "orders", "--group", "billing", "--until-end"}), "near\n");
}

TEST_F(TwoBrokerGroups, ATopicTakesItsTypeToAnotherOneUnlessItMustBeNew) {
  shell.keel({"topic", "create", "steps", "--broker", "broker-a", "--message-type", "fifo"});
  EXPECT_THAT(post("topics/create", {{"topic", "steps"}, {"only_new", true}}).text,
              HasSubstr("exists already"));
  shell.keel({"topic", "create", "steps"});
  EXPECT_THAT(column(get("topics?topic=steps")["settings"], "message_type"),
              ElementsAre("fifo", "fifo"));
}

TEST_F(TwoBrokerGroups, AShorterRetentionCountsTheMessagesOfEach) {
  store(first, "near");
  store(*second, "far");
  EXPECT_THAT(post("topics/update", {{"topic", "orders"}, {"retention", "1m"}}).text,
              ::testing::AllOf(HasSubstr("On broker-a"), HasSubstr("On broker-b")));
}

TEST_F(TwoBrokerGroups, TimersAreFilteredAndListedBackwards) {
  for (int i = 0; i < 6; ++i) {
    store(i % 2 == 0 ? first : *second, std::to_string(i),
          {{"TIMER_DELAY_SEC", std::to_string(3'600 * (i + 1))}, {"TAGS", i == 3 ? "b" : "a"}});
  }
  std::vector<json> ids;
  for (json after = ""; !after.is_null();) {
    const json page =
        get("timers?filter=a&order=descending&count=2&after=" + after.get<std::string>());
    std::ranges::copy(column(page["timers"], "id"), std::back_inserter(ids));
    after = page["next"];
  }
  EXPECT_THAT(ids, ElementsAre("5", "4", "2", "1", "0"));
}

TEST_F(TwoBrokerGroups, PagesOfTimersMissNoneThoughAllAreDueAtOneInstant) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const std::string due =
      std::to_string((now + std::chrono::hours{1}) / std::chrono::milliseconds{1});
  for (int i = 0; i < 7; ++i)
    store(i % 2 == 0 ? first : *second, std::to_string(i),
          {{"TIMER_DELIVER_MS", due}, {"KEYS", "k1 k2"}});

  json page = shell.report({"timer", "list", "--count", "3"});
  EXPECT_EQ(page["total"], 7);
  EXPECT_EQ(page["timers"][0]["keys"], json::array({"k1", "k2"}));
  EXPECT_EQ(page, get("timers?count=3"));
  std::vector<json> ids = column(page["timers"], "id");
  while (!page["next"].is_null()) {
    page = shell.report({"timer", "list", "orders", "--count", "3", "--after", page["next"]});
    std::ranges::copy(column(page["timers"], "id"), std::back_inserter(ids));
  }
  EXPECT_THAT(ids, ElementsAre("0", "1", "2", "3", "4", "5", "6"));
  EXPECT_TRUE(shell.exits(0, {"timer", "list", "--count", "3"}, "these are 3 of 7"));
  EXPECT_TRUE(shell.exits(1, {"timer", "list", "--after", "soon"}, "does not mark a page"));
  EXPECT_TRUE(shell.exits(2, {"timer", "list", "--count", "1001"}, "1000"));
  EXPECT_EQ(fetch(api + "timers?count=0").status, 400);
}

TEST_F(TwoBrokerGroups, ACancelledTimerStaysCancelledAfterAKill) {
  for (const char* id : {"command", "api", "kept"}) store(*second, id, delayed);
  EXPECT_EQ(shell.keel({"timer", "cancel", "orders", "command"}),
            "cancelled 1 timer of topic orders on broker-b\n");
  EXPECT_EQ(post("timers/cancel", {{"topic", "orders"}, {"id", "api"}}).status, 200);
  restart_second();
  EXPECT_TRUE(shell.exits(1, {"timer", "cancel", "orders", "command"}, "has no pending timer"));
  EXPECT_EQ(post("timers/cancel", {{"topic", "orders"}, {"id", "api"}}).status, 404);
  shell.keel({"clock", "advance", "2h"});
  EXPECT_TRUE(becomes([&] { return readable(); }, "kept\n"));
  EXPECT_TRUE(shell.exits(0, {"timer", "list"}, "there are no pending timers"));
}

TEST_F(TwoBrokerGroups, TransactionsAreDecidedOnWhicheverHoldsThem) {
  for (const char* id : {"a-yes", "a-no"}) store(first, id, half);
  for (const char* id : {"b-yes", "b-no"}) store(*second, id, half);
  const json open = shell.report({"transaction", "list"})["transactions"];
  EXPECT_THAT(column(open, "id"),
              ::testing::UnorderedElementsAre("a-yes", "a-no", "b-yes", "b-no"));
  EXPECT_EQ(open[0]["producer_group"], "shop");
  EXPECT_EQ(get("transactions?topic=orders")["transactions"], open);

  shell.keel({"transaction", "commit", "orders", "b-yes"});
  shell.keel({"transaction", "rollback", "orders", "a-no"});
  EXPECT_EQ(readable(), "b-yes\n");
  EXPECT_EQ(post("transactions/commit", {{"topic", "orders"}, {"id", "a-yes"}}).status, 200);
  EXPECT_EQ(post("transactions/rollback", {{"topic", "orders"}, {"id", "b-no"}}).status, 200);
  EXPECT_TRUE(shell.exits(1, {"transaction", "commit", "orders", "a-no"}, "decided already"));
  EXPECT_THAT(readable(), ::testing::AnyOf("a-yes\nb-yes\n", "b-yes\na-yes\n"));
  EXPECT_EQ(get("transactions")["total"], 0);
}

TEST_F(TwoBrokerGroups, APurgeSaysWhatWentAndOutlivesAKill) {
  store(first, "one");
  store(*second, "two");
  store(*second, "timer", delayed);
  store(first, "half", half);
  EXPECT_EQ(shell.keel({"topic", "purge", "orders"}),
            "purged 2 messages, 1 timer and 1 transaction of topic orders on broker-a,broker-b\n");
  restart_second();
  store(first, "three");
  store(*second, "four");
  EXPECT_THAT(column(shell.report({"topic", "describe", "orders"})["queues"], "start"),
              ElementsAre(1, 1));
  EXPECT_TRUE(shell.exits(1, {"message", "find", "orders", "--id", "two"}, "two"));

  EXPECT_EQ(
      json::parse(post("purge", {{"topic", "orders"}, {"broker", "broker-a"}}).text)["messages"],
      1);
  EXPECT_EQ(readable(), "four\n");
  EXPECT_TRUE(shell.exits(1, {"topic", "purge", "missing"}, "missing"));
  EXPECT_NE(post("purge", json::object()).status, 200);
}

TEST_F(TwoBrokerGroups, ARunningConsumerThatIsBehindGoesOnAfterAPurge) {
  store(first, "read");
  KeelProcess consumer = shell.start({"consume", "orders", "--group", "billing"});
  ASSERT_EQ(consumer.read_line(), "read\n");
  freeze(consumer.pid());
  // A pull that is waiting takes the first of them, or as many as fit in its reply.
  for (int i = 0; i < 200; ++i) store(first, "old");
  EXPECT_EQ(shell.report({"topic", "purge", "orders"})["messages"], 201);
  store(first, "new");
  ::kill(consumer.pid(), SIGCONT);
  int old_ones = 0;
  std::string line = consumer.read_line();
  for (; line == "old\n"; line = consumer.read_line()) ++old_ones;
  EXPECT_EQ(line, "new\n");
  EXPECT_LT(old_ones, 200);
  EXPECT_THAT(shell.run({"doctor"}).output, Not(HasSubstr("expired")));
}

TEST_F(TwoBrokerGroups, TheApiSendsWhatConsumePrints) {
  shell.keel({"send", "orders", "--tag", "paid", "--key", "k", "--property", "region=eu"},
             "\xFF\x01 text\n");
  const json original = shell.report({"consume", "orders", "--until-end"});
  shell.keel({"topic", "create", "archive"});
  const Page sent = post("send", {{"topic", "archive"}, {"messages", json::array({original})}});
  ASSERT_EQ(sent.status, 200) << sent.text;
  EXPECT_EQ(json::parse(sent.text)[0]["id"], original["id"]);
  const json copy = shell.report({"consume", "archive", "--until-end"});
  for (const char* member : {"id", "tag", "keys", "properties", "body_base64"})
    EXPECT_EQ(copy.at(member), original.at(member)) << member;

  const json good{{"body", "x"}};
  const json one_good = json::array({good});
  EXPECT_EQ(
      post("send", {{"topic", "archive"}, {"messages", one_good}, {"delay_ms", 60'000}}).status,
      200);
  EXPECT_EQ(get("timers?topic=archive")["total"], 1);
  const Page refused =
      post("send", {{"topic", "archive"}, {"messages", json::array({good, json{{"tag", "x"}}})}});
  EXPECT_EQ(refused.status, 400);
  EXPECT_THAT(refused.text, HasSubstr("message 2"));
  EXPECT_EQ(post("send", {{"topic", "archive"}, {"messages", json(101, good)}}).status, 400);
  EXPECT_EQ(post("send", {{"topic", "%DLQ%billing"}, {"messages", one_good}}).status, 403);
  EXPECT_EQ(shell.report({"topic", "describe", "archive"})["messages"], 1);
}

TEST_F(TwoBrokerGroups, ADrainShowsWhatIsLeftUntilNothingIs) {
  RemotingClient{second->address("remoting")}.commit("billing", "orders", 0, 0);
  store(*second, "unread");
  store(*second, "timer", delayed);
  store(*second, "half", half);
  KeelProcess drain = shell.start({"cluster", "drain", "broker-b", "--quiet-time", "1s", "--json"});
  EXPECT_EQ(json::parse(drain.read_line())["left"], json::parse(R"([
      {"topic": "orders", "group": "billing", "messages": 1, "timers": 0, "transactions": 0},
      {"topic": "orders", "group": null, "messages": 0, "timers": 1, "transactions": 1}])"));
  EXPECT_THAT(shell.keel({"send", "orders", "--json"}, numbered_lines(0, 10)),
              Not(HasSubstr("broker-b")));

  restart_second();
  store(*second, "on an old route");
  EXPECT_EQ(get("backlog?broker=broker-b")["left"][0]["messages"], 2);
  shell.keel({"timer", "cancel", "orders", "timer"});
  shell.keel({"transaction", "commit", "orders", "half"});
  EXPECT_THAT(shell.keel({"consume", "orders", "--group", "billing", "--until-end"}),
              HasSubstr("on an old route"));
  const std::string rest = drain.read_rest();
  EXPECT_EQ(json::parse(rest.substr(rest.rfind(R"({"broker")")))["removable"], true);
  EXPECT_EQ(drain.wait(), 0);
}

TEST_F(TwoBrokerGroups, AnEmptyBrokerGroupIsNotRemovableWhileOldRoutesMayBeInUse) {
  const json report = json::parse(post("drain", {{"broker", "broker-b"}}).text);
  EXPECT_THAT(report["left"], IsEmpty());
  EXPECT_EQ(report["draining"], true);
  EXPECT_EQ(report["removable"], false);
  EXPECT_THAT(shell.keel({"cluster", "drain", "broker-b", "--no-wait"}), HasSubstr("old route"));
  EXPECT_EQ(json::parse(post("drain", {{"broker", "broker-b"}, {"undo", true}}).text)["draining"],
            false);
}

TEST_F(TwoBrokerGroups, TheLastWritableOneIsDrainedOnlyByForceAndADrainCanBeUndone) {
  KeelProcess waiting = shell.start({"cluster", "drain", "broker-b"});
  waiting.read_line();
  EXPECT_TRUE(shell.exits(1, {"cluster", "drain", "broker-a"},
                          "last broker group that takes sends for topic \"orders\""));
  EXPECT_EQ(post("drain", {{"broker", "broker-a"}}).status, 409);
  EXPECT_EQ(get("backlog?broker=broker-a")["draining"], false);
  EXPECT_EQ(shell.report({"cluster", "drain", "broker-a", "--force", "--no-wait"})["draining"],
            true);

  EXPECT_EQ(shell.keel({"cluster", "drain", "broker-b", "--undo"}), "broker-b takes sends again\n");
  EXPECT_EQ(shell.report({"send", "orders"}, "x\n")["broker"], "broker-b");
  EXPECT_EQ(waiting.wait(), 1);
  EXPECT_THAT(waiting.errors(), HasSubstr("undone"));
  EXPECT_TRUE(shell.exits(1, {"cluster", "drain", "broker-x"}, "lists no broker group"));
}

TEST_F(TwoBrokerGroups, OfTwoDrainsAtOnceAtLeastOneIsRefusedAndUndone) {
  for (int round = 0; round < 5; ++round) {
    // Both commands wait for the frozen name server, and so go on at the same moment.
    freeze(names.pid());
    KeelProcess one = shell.start({"cluster", "drain", "broker-a", "--no-wait"});
    KeelProcess other = shell.start({"cluster", "drain", "broker-b", "--no-wait"});
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
    ::kill(names.pid(), SIGCONT);
    const bool is_first_drained = one.wait() == 0;
    const bool is_second_drained = other.wait() == 0;
    ASSERT_FALSE(is_first_drained && is_second_drained);
    EXPECT_EQ(get("backlog?broker=broker-a")["draining"], is_first_drained);
    EXPECT_EQ(get("backlog?broker=broker-b")["draining"], is_second_drained);
    for (const char* broker : {"broker-a", "broker-b"})
      post("drain", {{"broker", broker}, {"undo", true}});
  }
}

TEST_F(TwoBrokerGroups, TheApiForgetsAStoppedMemberAndRefusesATransferWithNoFollower) {
  const Page transfer = post("transfer", {{"broker", "broker-a"}});
  EXPECT_NE(transfer.status, 200);
  EXPECT_THAT(shell.run({"cluster", "transfer", "broker-a"}).errors,
              HasSubstr(json::parse(transfer.text).at("error").get<std::string>()));
  EXPECT_EQ(post("transfer", {{"broker", "broker-a"}, {"to", -1}}).status, 400);

  // It can miss the other broker group only once it has seen it.
  ASSERT_TRUE(becomes([&] { return fetch(first.address("http") + "/metrics").text; },
                      HasSubstr(R"(broker_group="broker-b")")));
  second->terminate();
  ASSERT_TRUE(becomes([&] { return shell.run({"cluster", "status"}).exit_code; }, 1));
  EXPECT_TRUE(becomes([&] { return post("forget", {{"broker", "broker-b"}}).status; }, 200));
  EXPECT_TRUE(becomes([&] { return shell.run({"cluster", "status"}).exit_code; }, 0));
}

TEST(BacklogRights, EachCallNeedsItsRightAndEachChangeIsAudited) {
  const BrokerProcess broker{node_toml({}, R"(
      [users.clerk]
      secret = "clerk-secret"
      publish = ["orders"]
      subscribe = ["orders"]
      groups = ["billing"]
      [users.outsider]
      secret = "outsider-secret"
      publish = ["other"]
      subscribe = ["other"]
      [users.keeper]
      secret = "keeper-secret"
      manage_topics = ["orders"])")};
  const auto status_for = [&](const std::string& user, const std::string& path,
                              const std::string& body = {}) {
    const Arguments login{"--user", user + ":" + user + "-secret"};
    return fetch(broker.address("http") + "/api/" + path,
                 body.empty() ? login : posting(body, login))
        .status;
  };
  const std::string one_message = R"({"topic": "orders", "messages": [{"body": "x"}]})";
  const std::string by_id = R"({"topic": "orders", "id": "none"})";
  EXPECT_EQ(status_for("clerk", "send", one_message), 200);
  EXPECT_EQ(status_for("outsider", "send", one_message), 403);
  EXPECT_EQ(status_for("clerk", "timers?topic=orders"), 200);
  EXPECT_EQ(status_for("clerk", "timers"), 403);
  EXPECT_EQ(status_for("outsider", "transactions?topic=orders"), 403);
  for (const char* path : {"timers/cancel", "transactions/commit", "transactions/rollback"}) {
    EXPECT_EQ(status_for("clerk", path, by_id), 403) << path;
    EXPECT_EQ(status_for("keeper", path, by_id), 404) << path;
  }
  for (const char* path : {"drain", "transfer", "forget"})
    EXPECT_EQ(status_for("keeper", path, R"({"broker": "broker-a"})"), 403) << path;
  EXPECT_EQ(status_for("clerk", "purge", R"({"topic": "orders"})"), 403);

  RemotingClient clerk{broker.address("remoting")};
  clerk.credentials = {"clerk", "clerk-secret"};
  const Frame receipt = clerk.call_ok(requests::send("orders", 0, "in hand"));
  RemotingClient keeper{broker.address("remoting")};
  keeper.credentials = {"keeper", "keeper-secret"};
  for (const RequestCode code :
       {RequestCode::keel_cancel_timer, RequestCode::keel_commit_transaction,
        RequestCode::keel_roll_back_transaction, RequestCode::keel_purge_topic}) {
    const Request request{code, {{"topic", "orders"}, {"id", "none"}}};
    EXPECT_THROW(clerk.call_ok(request), std::runtime_error);
    keeper.call_ok(request);
  }
  // A consumer that is refused here would send the retry itself.
  clerk.call_ok(
      send_back("billing", std::stoull(receipt.fields.at("msgId").substr(16), nullptr, 16), 1));
  for (const char* action :
       {"cancel timer", "commit transaction", "roll back transaction", "purge topic"})
    EXPECT_TRUE(becomes([&] { return broker.log(); }, HasSubstr(action)));
}

TEST_F(TwoBrokerGroups, ADrainWaitsForAConsumerGroupThatOnlyAnotherBrokerGroupKnows) {
  RemotingClient{first.address("remoting")}.commit("away", "orders", 0, 0);
  store(*second, "read by one");
  RemotingClient{second->address("remoting")}.commit("billing", "orders", 0, 1);
  EXPECT_EQ(get("backlog?broker=broker-b")["left"], json::parse(R"([
      {"topic": "orders", "group": "away", "messages": 1, "timers": 0, "transactions": 0}])"));
}

TEST_F(TwoBrokerGroups, AnswersNameABrokerGroupThatIsAwayWithItsMessages) {
  store(first, "here", delayed);
  store(*second, "there", delayed);
  ASSERT_TRUE(becomes([&] { return fetch(first.address("http") + "/metrics").text; },
                      HasSubstr(R"(broker_group="broker-b")")));
  second->terminate();
  ASSERT_TRUE(becomes([&] { return shell.run({"cluster", "status"}).errors; },
                      HasSubstr("missing broker group")));
  EXPECT_TRUE(shell.exits(1, {"timer", "list"}, "lacks what is on broker-b"));
  EXPECT_TRUE(shell.exits(1, {"timer", "cancel", "orders", "there"}, "but broker-b may"));
  EXPECT_TRUE(shell.exits(1, {"topic", "purge", "orders"}, "broker-b would come back"));
  shell.keel({"timer", "cancel", "orders", "here"});
}

}  // namespace
}  // namespace keel::test
