#pragma once

#include <gmock/gmock.h>

#include <keel/client/producer.hpp>
#include <keel/client/push_consumer.hpp>
#include <mutex>
#include <set>

#include "admin/group_changes.hpp"
#include "admin/groups.hpp"
#include "admin/scan.hpp"
#include "admin/topic_changes.hpp"
#include "admin/topics.hpp"
#include "support/any_broker.hpp"
#include "support/becomes.hpp"
#include "support/results.hpp"

namespace keel::client {

using namespace std::chrono_literals;
using test::becomes;
using test::fails;
using test::must;
using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::SizeIs;
using testing::UnorderedElementsAreArray;
using Texts = std::vector<std::string>;

inline Texts numbered(int first, int end) {
  Texts texts;
  for (int i = first; i < end; ++i) texts.push_back(std::to_string(i));
  return texts;
}

inline Texts bodies_of(const auto& messages) {
  Texts bodies;
  for (const Message& message : messages) bodies.push_back(message.body);
  return bodies;
}

inline QueueSelector on_queue(std::size_t index) {
  return [index](std::span<const Queue> queues) { return index % queues.size(); };
}

/// What listeners were given.
class Inbox {
 public:
  Listener listener(std::function<Outcome(const Received&)> judge = {}) {
    return [this, judge = std::move(judge)](std::span<const Received> messages) {
      {
        const std::scoped_lock lock{mutex_};
        messages_.insert(messages_.end(), messages.begin(), messages.end());
      }
      return judge ? judge(messages.front()) : Outcome::done;
    };
  }

  std::vector<Received> messages() const {
    const std::scoped_lock lock{mutex_};
    return messages_;
  }

  testing::AssertionResult gets(const testing::Matcher<Texts>& bodies) const {
    return becomes([this] { return bodies_of(messages()); }, bodies);
  }

 private:
  mutable std::mutex mutex_;
  std::vector<Received> messages_;
};

/// One test's topic and group, and clients for them.
class Stage {
 public:
  explicit Stage(const std::string& name_server)
      : connection(must(complete({.nameservers = name_server, .timeout = 20s}))) {
    connection.client_id.clear();
  }

  void create_topic(std::int32_t queues) {
    must(admin::create_topic(cluster(), {.name = topic, .queues = queues}));
  }

  /// Each to the next queue.
  void send(const Texts& bodies) {
    Producer producer = new_producer();
    for (const std::string& body : bodies) must(producer.send({topic, body}, on_queue(turn_++)));
  }

  Producer new_producer() const { return must(Producer::create({.connection = connection})); }

  PushConsumerOptions member() const {
    return {.connection = connection,
            .group = group,
            .subscriptions = {{topic, {}}},
            .start = Start::first(),
            .retry_pause = 10ms};
  }

  std::vector<Received> stored_in(const std::string& name) {
    std::vector<Received> all;
    const Status scanned = admin::scan(cluster(), {name}, [&](std::vector<Received>& some) {
      all.insert(all.end(), some.begin(), some.end());
      return Result<bool>{true};
    });
    if (scanned || scanned.error().cause != Cause::no_such_topic) must(scanned);
    return all;
  }

  testing::AssertionResult holds(const std::string& name, const testing::Matcher<Texts>& bodies) {
    return becomes([&] { return bodies_of(stored_in(name)); }, bodies);
  }

  std::set<std::int32_t> queues_of(const PushConsumer& consumer) const {
    std::set<std::int32_t> ids;
    for (const QueueProgress& held : consumer.progress()) {
      if (held.queue.topic == topic) ids.insert(held.queue.id);
    }
    return ids;
  }

  admin::Cluster& cluster() {
    return cluster_ ? *cluster_ : cluster_.emplace(must(complete(connection)));
  }

  Connection connection;
  const std::string topic = test::AnyBroker::name("topic");
  const std::string group = test::AnyBroker::name("group");

 private:
  std::optional<admin::Cluster> cluster_;
  std::size_t turn_ = 0;
};

class OnAnyBroker : public testing::Test, private test::AnyBroker, public Stage {
 protected:
  OnAnyBroker() : Stage(name_server()) {}
};

}  // namespace keel::client
