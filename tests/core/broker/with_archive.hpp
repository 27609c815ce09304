// What the tests of a topic's own retention, and of the archive, share.
#pragma once

#include <fmt/core.h>

#include "broker/retention/archive_keeper.hpp"
#include "common/retention_changes.hpp"
#include "common/retention_rules.hpp"
#include "lite_clients.hpp"
#include "test_archive.hpp"

namespace keel::test {

inline constexpr QueueName audit{"audit", 0};

/// Creates the topic or replaces its attributes, as an operator does.
inline Status set_attributes(TestBroker& broker, std::string_view topic, PropertyMap attributes) {
  const TopicConfig read = broker->catalog.find_topic(topic).value_or(TopicConfig{2, 2});
  TopicConfig edited = read;
  edited.attributes = std::move(attributes);
  return broker->catalog.put_topic(topic, change_between(read, edited));
}

inline Status keep_for(TestBroker& broker, std::string_view topic, TimeMs time) {
  return set_attributes(broker, topic, {{retention_attribute::time, spell_retention(time)}});
}

/// Lets the time pass, and leaves nothing half done.
inline void pass_time(TestBroker& broker, TimeMs time) {
  broker.advance(time);
  for (int round = 0; round < 3; ++round) broker.settle();
}

inline void pass_an_hour(TestBroker& broker) {
  for (int i = 0; i < 6; ++i) pass_time(broker, 10 * minutes);
}

/// Sends to "orders", which has no retention of its own.
inline void send_filler(TestBroker& broker) {
  must(broker.send(orders, std::string(30'000, '-')));
  broker.settle();
}

/// Makes the log, which has a size limit, delete all that it holds now. No time passes.
inline void push_out_of_log(TestBroker& broker) {
  const Position end = broker.storage().bounds().end;
  for (int sent = 0; broker.storage().bounds().start < end; ++sent) {
    if (sent == 100) throw std::runtime_error("the log is not deleted:\n" + broker.rig.log());
    send_filler(broker);
  }
}

/// Each body starts with its name, which is also its key and its id, and repeats it up to `bytes`.
inline Texts send_named(TestBroker& broker, QueueName queue, std::string_view prefix, int count,
                        std::size_t bytes = 0) {
  Texts bodies;
  for (int i = 0; i < count; ++i) {
    const std::string name = fmt::format("{}{}", prefix, i);
    std::string& body = bodies.emplace_back(name);
    while (body.size() < bytes) body += " " + name;
    must(broker.send(queue, body, {{"KEYS", name}, {"UNIQ_KEY", "id-" + name}}));
  }
  return bodies;
}

inline Result<Texts> find_by_key(TestBroker& broker, const KeyQuery& query) {
  Texts found;
  const Status searched =
      broker->finding.by_key(query, [&](const Message& m) { found.emplace_back(m.body); });
  if (!searched && searched.error().cause != Cause::not_found) return searched.error();
  return found;
}

inline Result<std::string> find_at(TestBroker& broker, Position position) {
  std::string body;
  const Status found =
      broker->finding.by_position(position, [&](const Message& m) { body = m.body; });
  if (!found) return found.error();
  return body;
}

inline Result<Popped> pop_from(TestBroker& broker, const PopRequest& request) {
  std::vector<Received> messages;
  const Result<PopResult> result =
      broker->popping.pop(request, [&](const Message& message) { messages.emplace_back(message); });
  if (!result) return result.error();
  return Popped{*result, std::move(messages)};
}

inline void await_point(TestBroker& broker, const WaitPoint& point) {
  answer_of<bool>([&](const auto& done) { broker->waiting.wait(point, [done] { done(true); }); });
}

inline constexpr int max_deferrals = 100;

// These two ask as a transport does, on a thread that must not wait for the archive.

inline Result<Pulled> pull_deferring(TestBroker& broker, QueueName queue, QueueOffset offset,
                                     const FilterExpression& filter = {}) {
  for (int asked = 0; asked < max_deferrals; ++asked) {
    Result<Pulled> pulled = broker.pull({.group = "readers",
                                         .queue = queue,
                                         .offset = offset,
                                         .filter = &filter,
                                         .may_defer = true});
    if (!pulled || pulled->outcome != PullOutcome::fetching) return pulled;
    await_point(broker, pulled->wait_point);
  }
  return Error{Cause::internal, "the pull is deferred without end"};
}

inline Result<Popped> pop_deferring(TestBroker& broker, PopRequest request) {
  request.may_defer = true;
  for (int asked = 0; asked < max_deferrals; ++asked) {
    Result<Popped> popped = pop_from(broker, request);
    if (!popped || !popped->is_deferred) return popped;
    await_point(broker, popped->wait_point);
  }
  return Error{Cause::internal, "the pop is deferred without end"};
}

inline std::int64_t expired_unread(TestBroker& broker, const std::string& group = "g") {
  std::int64_t count = 0;
  for (const RetentionReport& report : broker->retention.report(group)) {
    count += report.expired_unread;
  }
  return count;
}

inline ArchiveState archive_state(TestBroker& broker) { return broker->archive->state(); }

inline Texts joined(Texts first, const Texts& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// A log of 256 KiB, and the topic "audit", which is kept for 30 days.
inline TestBroker::Setup archiving_setup(std::shared_ptr<Archive> archive,
                                         const std::string& storage = "commitlog") {
  return {.storage = storage,
          .storage_settings = "retention_size = '256KiB'",
          .topics = {{"orders", "queues = 2"}, {"audit", "queues = 2\nretention = '30d'"}},
          .groups = {{"g", "start = 'first'"}},
          .archive = std::move(archive)};
}

struct WithArchive : testing::TestWithParam<const char*> {
  /// Sends the messages, and has them leave the log.
  Texts archive_named(QueueName queue, std::string_view prefix, int count, std::size_t bytes = 0) {
    Texts bodies = send_named(broker, queue, prefix, count, bytes);
    push_out_of_log(broker);
    return bodies;
  }

  const std::shared_ptr<TestArchive> archive = std::make_shared<TestArchive>();
  TestBroker broker{archiving_setup(archive, GetParam())};
};

}  // namespace keel::test
