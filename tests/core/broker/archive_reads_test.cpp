// Archived messages are read in every way that messages in the log are.

#include <keel/filter.hpp>

#include "support/becomes.hpp"
#include "with_archive.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

/// Its cost is not bounded, so it runs on its plugin's threads.
struct SuffixFilter {
  static Result<SuffixFilter> compile(Host /*host*/, std::string_view expression) {
    return SuffixFilter{std::string{expression}};
  }
  bool matches(const Candidate& message) const {
    return message.body().value_or("").ends_with(suffix);
  }

  std::string suffix;
};

struct ArchivedReads : WithArchive {
  /// As a transport reads, and with no read of the archive on this thread.
  Texts drain_deferring(QueueName queue, const FilterExpression& filter = {}) {
    archive->watched_thread = std::this_thread::get_id();
    Texts bodies;
    for (QueueOffset offset = 0; offset < broker->offsets.bounds(queue).end;) {
      const Pulled pulled = must(pull_deferring(broker, queue, offset, filter));
      if (pulled.next <= offset) throw std::runtime_error("a pull made no progress");
      bodies = joined(std::move(bodies), pulled.bodies());
      offset = pulled.next;
    }
    EXPECT_EQ(archive->reads_on_watched_thread, 0);
    archive->watched_thread = std::thread::id{};
    return bodies;
  }

  /// Each way of reading starts with nothing in the cache.
  void expect_to_read(QueueName queue, const Texts& bodies, const FilterExpression& filter = {}) {
    broker.restart();
    EXPECT_TRUE(drain_deferring(queue, filter) == bodies) << "deferred: " << filter.text;
    broker.restart();
    EXPECT_TRUE(broker.bodies(queue, filter) == bodies) << "blocking: " << filter.text;
  }

  PopRequest popping{.group = "g", .queue = audit, .invisible_ms = 1 * minutes};
};
KEEL_ON_EACH_STORAGE(ArchivedReads);

TEST_P(ArchivedReads, AMessageComesBackJustAsTheLogGaveIt) {
  send_named(broker, audit, "m", 2);
  send_named(broker, orders, "plain", 1);
  const Received before = broker.read_all(audit).at(1);
  broker.advance(1 * hours);
  push_out_of_log(broker);

  const Received after = broker.read_all(audit).at(1);
  EXPECT_EQ(std::tie(after.topic, after.body, after.properties),
            std::tie(before.topic, before.body, before.properties));
  EXPECT_EQ(after.numbers.offset, 1);
  EXPECT_EQ(after.numbers.position, before.numbers.position);
  EXPECT_EQ(after.numbers.store_time, before.numbers.store_time);
  EXPECT_GT(broker->offsets.bounds(orders).start, 0);
  EXPECT_THAT(archive->objects_holding("plain0"), IsEmpty());
  EXPECT_EQ(archive_state(broker).objects, archive->objects().size());
  EXPECT_EQ(broker.rig.counter("archive_read_bytes"), archive->read_bytes);
}

TEST_P(ArchivedReads, PullsCrossManyObjectsAndGoOnInTheLog) {
  Texts dense;
  Texts sparse;
  for (int round = 0; round < 12; ++round) {
    const std::string prefix = fmt::format("r{}-", round);
    if (round % 5 == 1) sparse = joined(sparse, send_named(broker, {"audit", 1}, prefix, 1));
    dense = joined(dense, archive_named(audit, prefix, 45, 300));
  }
  dense = joined(dense, send_named(broker, audit, "recent", 3));
  ASSERT_GE(archive->objects().size(), 12U);

  expect_to_read(audit, dense);
  expect_to_read({"audit", 1}, sparse);
  for (const QueueOffset offset : {540, 0, 44, 45, 539, 270, 46}) {
    EXPECT_EQ(must(broker.pull(audit, offset)).bodies().at(0), dense.at(offset));
  }
}

TEST_P(ArchivedReads, AMessageMayBeLargerThanAnObjectAndTheCacheOrEndAnywhereInABlock) {
  broker.setup.memory = std::make_shared<MemoryBudget>(16 << 20);
  broker.setup.broker = "archive_object_size = '1MiB'";
  broker.restart();
  Texts bodies;
  for (const std::size_t size : {1, 3'000'000, 2, 4'096, 70'000}) {
    // This puts the object's index into other blocks than the large message.
    must(broker.send({"audit", 1}, std::string(20'000, '-')));
    must(broker.send(audit, bodies.emplace_back(size, static_cast<char>('a' + bodies.size()))));
    broker.settle();
  }
  for (std::size_t size = 3'900; size < 4'100; ++size) {
    must(broker.send(audit, bodies.emplace_back(size, static_cast<char>(size))));
  }
  push_out_of_log(broker);
  expect_to_read(audit, bodies);
}

TEST_P(ArchivedReads, FiltersOfEveryKindSelectTheSameAsInTheLog) {
  broker.setup.plugins = {&PluginRig::load("filter.sql92"),
                          filter_plugin<SuffixFilter>({"suffix", "1", "A test filter."})};
  broker.restart();
  Texts wanted;
  for (int i = 0; i < 900; ++i) {
    const std::string kind = i % 333 == 200 ? "rare" : "usual";
    const std::string body = fmt::format("{:<200}{}", i, kind);
    must(broker.send(audit, body, {{"TAGS", kind}, {"kind", kind}}));
    if (kind == "rare") wanted.push_back(body);
    if (i % 200 == 0) push_out_of_log(broker);
  }
  expect_to_read(audit, wanted, {FilterKind::tag, "rare"});
  expect_to_read(audit, wanted, {FilterKind::sql92, "kind = 'rare'"});
  expect_to_read(audit, wanted, {FilterKind::sql92, "suffix: rare"});
}

TEST_P(ArchivedReads, APoppedMessageComesAgainFromTheArchiveUntilItIsAcknowledged) {
  const Texts bodies = send_named(broker, audit, "m", 4);
  popping.max_messages = 2;
  const LeaseId first = must(pop_from(broker, popping)).lease();
  push_out_of_log(broker);
  EXPECT_EQ(must(broker->leases.ack("g", "audit", {&first, 1})).at(0), LeaseState::current);

  for (const bool defers : {false, true}) {
    pass_time(broker, 10 * minutes);
    broker.restart();
    if (defers) archive->watched_thread = std::this_thread::get_id();
    Texts got;
    popping.max_messages = 32;
    for (int i = 0; i < 3; ++i) {
      got = joined(
          got,
          must((defers ? pop_deferring(broker, popping) : pop_from(broker, popping))).bodies());
    }
    EXPECT_THAT(got, testing::UnorderedElementsAreArray(std::span{bodies}.subspan(1))) << defers;
  }
  EXPECT_EQ(archive->reads_on_watched_thread, 0);
  EXPECT_EQ(expired_unread(broker), 0);
}

TEST_P(ArchivedReads, MessageGroupsKeepTheirOrder) {
  for (const std::string body : {"a1", "b1", "a2", "b2"}) {
    must(broker.send(audit, body, {{"__SHARDINGKEY", body.substr(0, 1)}}));
    push_out_of_log(broker);
  }
  archive->watched_thread = std::this_thread::get_id();
  popping.order = Order::by_message_group;
  popping.max_messages = 1;
  const Popped first = must(pop_deferring(broker, popping));
  EXPECT_THAT(first.bodies(), ElementsAre("a1"));
  EXPECT_THAT(must(pop_deferring(broker, popping)).bodies(), ElementsAre("b1"));
  EXPECT_THAT(must(pop_deferring(broker, popping)).bodies(), IsEmpty());
  const LeaseId lease = first.lease();
  must(broker->leases.ack("g", "audit", {&lease, 1}));
  EXPECT_THAT(must(pop_deferring(broker, popping)).bodies(), ElementsAre("a2"));
  EXPECT_EQ(archive->reads_on_watched_thread, 0);
}

TEST_P(ArchivedReads, AnArchivedMessageCanBeRetriedAndGivenUp) {
  const Receipt sent = must(broker.send(audit, "fails"));
  push_out_of_log(broker);
  must(broker.retry({.group = "g", .position = sent.position, .delay_level = 1}));
  pass_time(broker, 2 * seconds);
  EXPECT_THAT(broker.bodies({"%RETRY%g", 0}), ElementsAre("fails"));

  must(broker->catalog.put_group("once", {.max_retries = 0, .start = GroupStart::first}));
  popping.group = "once";
  ASSERT_THAT(must(pop_deferring(broker, popping)).messages, SizeIs(1));
  broker.restart();
  pass_time(broker, 2 * minutes);
  EXPECT_THAT(must(pop_deferring(broker, popping)).messages, IsEmpty());
  EXPECT_THAT(broker.bodies({"%DLQ%once", 0}), ElementsAre("fails"));
}

TEST_P(ArchivedReads, TimesFindTheirOffsetsAndResetsGoThere) {
  std::vector<TimeMs> times;
  for (int i = 0; i < 9; ++i) {
    times.push_back(broker.now());
    send_named(broker, audit, "m", 2);
    if (i == 2) send_named(broker, {"audit", 1}, "sparse", 1);
    broker.advance(1 * minutes);
    if (i % 2 == 1) push_out_of_log(broker);
  }
  for (std::size_t i = 0; i < times.size(); ++i) {
    EXPECT_EQ(must(broker->offsets.offset_at(audit, times[i])), 2 * i);
    EXPECT_EQ(must(broker->offsets.offset_at(audit, times[i] + 1)), (2 * i) + 2);
    EXPECT_EQ(must(broker->resetting.reset({.group = "g", .topic = "audit", .time = times[i]})),
              (OffsetsByQueue{{0, 2 * i}, {1, i > 2 ? 1 : 0}}));
  }
  EXPECT_EQ(must(broker->offsets.offset_at(audit, 0)), 0);
  EXPECT_EQ(must(broker->offsets.oldest_time(audit)), times[0]);
  EXPECT_EQ(broker->inspecting.store_time(audit, 3), times[1]);
}

TEST_P(ArchivedReads, KeysIdsAndPositionsFindTheirMessages) {
  must(keep_for(broker, "other", 30 * days));
  std::vector<Receipt> receipts;
  const TimeMs began = broker.now();
  for (const std::string body : {"0", "1", "2", "3"}) {
    push_out_of_log(broker);
    must(broker.send({"other", 0}, "foreign", {{"KEYS", "k"}}));
    receipts.push_back(must(broker.send({"audit", body == "1" ? 1 : 0}, body,
                                        {{"KEYS", "k j" + body}, {"UNIQ_KEY", "id" + body}})));
    broker.advance(1 * minutes);
  }
  EXPECT_THAT(must(find_by_key(broker, {"audit", "k"})), ElementsAre("3", "2", "1", "0"));
  EXPECT_THAT(must(find_by_key(broker, {.topic = "audit", .key = "k", .max_messages = 2})),
              ElementsAre("3", "2"));
  EXPECT_THAT(must(find_by_key(broker, {"audit", "k", false, began + 1, began + (2 * minutes)})),
              ElementsAre("2", "1"));
  EXPECT_THAT(must(find_by_key(broker, {"audit", "j1"})), ElementsAre("1"));
  EXPECT_THAT(must(find_by_key(broker, {"audit", "id0", true})), ElementsAre("0"));
  EXPECT_THAT(must(find_by_key(broker, {"audit", "absent"})), IsEmpty());
  for (std::size_t i = 0; i < receipts.size(); ++i) {
    EXPECT_EQ(must(find_at(broker, receipts[i].position)), std::to_string(i));
  }
  EXPECT_TRUE(fails(find_at(broker, receipts[0].position + 1), Cause::not_found));
  const QueueStretch stretch = must(broker->finding.read(audit, 0, 10));
  EXPECT_THAT(stretch.messages, SizeIs(3));
}

TEST_P(ArchivedReads, AKeyFindsAMessageOnceWhileItIsInBothPlaces) {
  Texts sent;
  for (int i = 0; i < 20; ++i) {
    must(broker.send(audit, *sent.insert(sent.begin(), std::to_string(i)), {{"KEYS", "k"}}));
    must(broker.send(orders, std::string(30'000, '-')));
    broker.engine().await_syncs();
    broker.advance(0);
    ASSERT_EQ(must(find_by_key(broker, {"audit", "k"})), sent);
  }
  EXPECT_GT(archive->uploads, 0);
}

TEST_P(ArchivedReads, ExplainAndLagCoverArchivedMessages) {
  send_named(broker, audit, "m", 3);
  for (const QueueOffset next : {0, 1}) must(broker->offsets.commit("g", audit, next));
  const Fate passed = must(broker->explaining.by_id("audit", "id-m0")).at(0).fate;
  push_out_of_log(broker);
  pass_an_hour(broker);
  EXPECT_EQ(must(broker->explaining.by_id("audit", "id-m0")).at(0).fate, passed);
  EXPECT_EQ(must(broker->explaining.by_id("", "id-m2")).at(0).fate, Fate::waiting);
  EXPECT_EQ(must(broker->explaining.by_offset("g", audit, 1)).id, "id-m1");
  EXPECT_EQ(broker->progress.measure("g", audit).lag, 2);
  EXPECT_EQ(expired_unread(broker), 0);
}

TEST_P(ArchivedReads, LiteTopicsAreReadFromTheArchive) {
  broker.setup.topics["chats"] = "queues = 2\nmessage_type = 'lite'\nretention = '30d'";
  broker.restart();
  const LiteClients clients{&broker};
  clients.set_group({});
  for (const Texts& bodies : {Texts{"a1", "b1", "a2"}, Texts{"b2", "a3"}}) {
    clients.send(bodies);
    push_out_of_log(broker);
  }
  clients.send({"a4"});
  pass_an_hour(broker);
  broker.restart();
  clients.subscribe("one", {"a"}, {LiteSeek::To::first});
  EXPECT_THAT(clients.drain("one"), ElementsAre("a1", "a2", "a3", "a4"));

  broker.restart();
  clients.subscribe("two", {"b"}, {LiteSeek::To::first});
  archive->watched_thread = std::this_thread::get_id();
  const PopRequest request{.group = "g", .queue = {"chats", any_queue}, .client_id = "two"};
  EXPECT_EQ(must(pop_deferring(broker, request)).bodies().at(0), "b1");
  EXPECT_EQ(archive->reads_on_watched_thread, 0);
}

TEST_P(ArchivedReads, ArchivedDeadLettersAreRedriven) {
  broker.setup.groups["g"] = "dead_letter_retention = 'forever'";
  broker.restart();
  for (const char* body : {"a", "b"}) {
    const Receipt sent = must(broker.send({"orders", 1}, body));
    must(broker.retry({.group = "g", .position = sent.position, .delay_level = -1}));
  }
  push_out_of_log(broker);
  pass_time(broker, 900 * days);
  const auto allow = [](std::string_view) { return Status{}; };
  EXPECT_EQ(must(broker->redriving.redrive({"g", 0, 0, 2}, allow)).redriven, 2);
  EXPECT_THAT(broker.bodies({"%RETRY%g", 0}), ElementsAre("a", "b"));
}

TEST_P(ArchivedReads, ADelayedMessageIsArchivedOnceItIsDelivered) {
  must(broker.send(audit, "later", {{"TIMER_DELAY_SEC", "60"}}));
  push_out_of_log(broker);
  pass_time(broker, 1 * minutes);
  push_out_of_log(broker);
  EXPECT_THAT(broker.bodies(audit), ElementsAre("later"));
}

TEST_P(ArchivedReads, AQueueIsWholeAfterChangesOfItsRetention) {
  Texts bodies = archive_named(audit, "month", 2);
  for (const TimeMs time : {kept_forever, 10 * days, 30 * days, 10 * days, 400 * days}) {
    bodies = joined(bodies, send_named(broker, audit, fmt::format("before{}-", bodies.size()), 1));
    must(keep_for(broker, "audit", time));
    bodies = joined(bodies, archive_named(audit, fmt::format("after{}-", bodies.size()), 2));
  }
  broker.setup.topics.erase("audit");
  for (const TimeMs time : {100 * days, 2 * days, 2 * days}) pass_time(broker, time);
  pass_an_hour(broker);
  expect_to_read(audit, bodies);
  EXPECT_THAT(must(find_by_key(broker, {"audit", "month0"})), SizeIs(1));
}

TEST_P(ArchivedReads, ARetentionSavesAllThatCanBeReadWhenItIsGivenDuringAnUpload) {
  must(set_attributes(broker, "late", {}));
  send_named(broker, audit, "m", 1);
  const Texts bodies = send_named(broker, {"late", 0}, "late", 3);
  archive->after_upload = [&] { return keep_for(broker, "late", 30 * days); };
  push_out_of_log(broker);
  EXPECT_EQ(broker.bodies({"late", 0}), bodies);
}

TEST_P(ArchivedReads, ARetentionSavesAllThatIsNotDueYetAtWhateverMomentItIsGiven) {
  std::map<std::string, Texts> readable;
  for (int i = 0; i < 16; ++i) must(set_attributes(broker, fmt::format("t{}", i), {}));
  for (int i = 0; i < 16; ++i) {
    for (int j = 0; j < 16; ++j) must(broker.send({fmt::format("t{}", j), 0}, std::to_string(i)));
    must(broker.send(orders, std::string(50'000, '-')));
    broker.advance(0);
    const std::string topic = fmt::format("t{}", i);
    must(keep_for(broker, topic, 30 * days));
    for (const Received& message : broker.read_all({topic, 0})) {
      if (message.numbers.position >= broker.storage().retention_goal()) {
        readable[topic].push_back(message.body);
      }
    }
  }
  push_out_of_log(broker);
  for (const auto& [topic, bodies] : readable) {
    EXPECT_THAT(broker.bodies({topic, 0}), testing::IsSupersetOf(bodies)) << topic;
  }
}

TEST_P(ArchivedReads, ARetentionThatIsTakenAwayAndGivenAgainLeavesNoHole) {
  archive_named(audit, "first", 2);
  must(set_attributes(broker, "audit", {}));
  pass_time(broker, 1 * seconds);
  EXPECT_THAT(broker.bodies(audit), IsEmpty());
  archive_named(audit, "lost", 2);
  must(keep_for(broker, "audit", 30 * days));
  const Texts kept = archive_named(audit, "kept", 2);
  EXPECT_EQ(broker->offsets.bounds(audit), (QueueBounds{4, 6}));
  EXPECT_EQ(broker.bodies(audit), kept);
  EXPECT_THAT(must(find_by_key(broker, {"audit", "first0"})), IsEmpty());
}

TEST_P(ArchivedReads, QueuesThatAreAddedOrRemovedKeepTheirMessages) {
  const Texts second = archive_named({"audit", 1}, "second", 2);
  TopicConfig config = broker->catalog.find_topic("audit").value_or(TopicConfig{});
  const auto resize = [&](std::int32_t queues) {
    config.read_queues = config.write_queues = queues;
    must(broker->catalog.put_topic("audit", config));
  };
  resize(4);
  const Texts fourth = send_named(broker, {"audit", 3}, "fourth", 2);
  resize(1);
  push_out_of_log(broker);
  resize(4);
  EXPECT_EQ(broker.bodies({"audit", 1}), second);
  EXPECT_EQ(broker.bodies({"audit", 3}), fourth);
}

TEST_P(ArchivedReads, AWaitingReadHoldsUpNeitherSendsNorRecentReadsNorTheStop) {
  archive_named(audit, "old", 1);
  archive->is_frozen = true;
  const FilterExpression all;
  const int reads = archive->reads;
  EXPECT_EQ(
      must(broker.pull({.group = "g", .queue = audit, .filter = &all, .may_defer = true})).outcome,
      PullOutcome::fetching);
  ASSERT_TRUE(becomes([&] { return archive->reads.load(); }, testing::Gt(reads)));

  const Texts recent = send_named(broker, audit, "recent", 1);
  EXPECT_EQ(must(pull_deferring(broker, audit, 1)).bodies(), recent);
  broker.rig.advance(5 * seconds);
  EXPECT_EQ(archive_state(broker).longest_call_ms, 5 * seconds);
  broker.stop();
}

TEST(ArchivedObjects, TheirNumberDoesNotDependOnTheNumberOfQueuesOrTopics) {
  for (const std::int32_t queues : {1, 500}) {
    const auto archive = std::make_shared<TestArchive>();
    TestBroker broker{{.storage_settings = "retention = '1h'", .archive = archive}};
    for (const char* topic : {"a", "b"}) {
      must(broker->catalog.put_topic(
          topic, {queues, queues, 6, false, {{retention_attribute::time, "forever"}}}));
      for (int i = 0; i < 500; ++i) must(broker.send({topic, i % queues}, std::to_string(i)));
    }
    for (int i = 0; i < 3; ++i) pass_time(broker, 2 * hours);
    EXPECT_THAT(archive->objects(), SizeIs(1)) << queues;
    for (int i = 0; i < 500; ++i) {
      const Pulled pulled = must(broker.pull({"b", i % queues}, i / queues));
      ASSERT_EQ(pulled.bodies().at(0), std::to_string(i));
    }
  }
}

TEST(ArchivedObjects, AReaderOfASmallTopicFetchesLittleOfItsNeighbours) {
  const auto archive = std::make_shared<TestArchive>();
  TestBroker broker{{.storage_settings = "retention = '1h'", .archive = archive}};
  for (const char* topic : {"before", "audit", "after"}) must(keep_for(broker, topic, 30 * days));
  for (int i = 0; i < 200; ++i) {
    must(broker.send({"before", 0}, std::string(20'000, 'x')));
    must(broker.send(audit, std::string(2'000, 'a')));
    must(broker.send({"after", 0}, std::string(20'000, 'x')));
  }
  for (int i = 0; i < 3; ++i) pass_time(broker, 2 * hours);
  archive->read_bytes = 0;
  EXPECT_THAT(broker.bodies(audit), SizeIs(200));
  EXPECT_GT(archive->read_bytes, 400'000U);
  EXPECT_LT(archive->read_bytes, 480'000U);
}

}  // namespace
}  // namespace keel::test
