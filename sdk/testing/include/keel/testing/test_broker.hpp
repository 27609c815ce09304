// A broker for one test. Link keel::testing.
#pragma once

#include <algorithm>
#include <keel/broker.hpp>
#include <keel/client/producer.hpp>
#include <keel/client/pull_consumer.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace keel::testing {

/// In this process, in memory, on free ports, with test controls. Whatever fails throws
/// std::runtime_error, which GoogleTest reports as the test's failure.
///
/// Threading: one caller at a time.
class TestBroker {
 public:
  /// Each setting is KEY=VALUE, as in "topics.orders.queues=1". For gRPC clients, add
  /// "transport.grpc.listen=127.0.0.1:0".
  explicit TestBroker(std::vector<std::string> settings = {})
      : broker_(value_of(Broker::start(configuration, {.overrides = std::move(settings)}))) {}

  /// "nameserver", "remoting" or "grpc".
  std::string address(const std::string& name) const {
    if (broker_.addresses().contains(name)) return broker_.addresses().at(name);
    throw std::runtime_error{
        "this broker has no address \"" + name +
        "\". Add a transport for it, as with the setting transport.grpc.listen=127.0.0.1:0."};
  }
  client::Connection connection() const { return {.nameservers = address("nameserver")}; }

  client::Receipt send(const client::Message& message) {
    if (!producer_)
      producer_ = value_of(client::Producer::create({.connection = connection(), .retries = 0}));
    return value_of(producer_->send(message));
  }

  /// All that can be read now, in the order in which it was stored. It moves no offset, and a topic
  /// that does not exist is empty.
  std::vector<client::Received> read(const std::string& topic,
                                     const client::Filter& filter = {}) const {
    auto consumer =
        value_of(client::PullConsumer::create({.connection = connection(), .filter = filter}));
    auto queues = consumer.queues(topic);
    if (!queues && queues.error().cause == Cause::no_such_topic) return {};
    std::vector<client::Received> all;
    for (const client::Queue& queue : value_of(std::move(queues))) {
      const QueueOffset end = value_of(consumer.find(queue, client::Start::last()));
      consumer.seek(queue, value_of(consumer.find(queue, client::Start::first())));
      while (consumer.position(queue) < end) {
        std::ranges::move(value_of(consumer.poll(client::Duration{1})), std::back_inserter(all));
      }
      consumer.release(queue);
    }
    std::ranges::sort(all, {}, &client::Received::position);
    return all;
  }

  /// As in <keel/services/testing.hpp>.
  void advance_clock(std::chrono::milliseconds time) { require(broker_.advance_clock(time)); }
  void advance_until_idle() { require(broker_.advance_until_idle()); }
  void inject(const Faults& faults) { require(broker_.inject(faults)); }
  void reset() {
    producer_.reset();
    require(broker_.reset());
  }

 private:
  static constexpr const char* configuration = R"(
      broker.test_controls = true
      log.level = "warning"
      log.audit = false
      transport.remoting = { listen = "127.0.0.1:0", nameserver_listen = "127.0.0.1:0" }
      storage.faulty.wraps = "memory"
      replication.standalone = {}
      filter = { tag = {}, sql92 = {}, regex = {} }
      allocator = { average = {}, circle = {}, consistent_hash = {}, rendezvous = {}, sticky = {} })";

  template <typename T>
  static T value_of(Result<T> result) {
    if (!result) throw std::runtime_error(result.error().message);
    return *std::move(result);
  }

  static void require(const Status& status) {
    if (!status) throw std::runtime_error(status.error().message);
  }

  Broker broker_;
  std::optional<client::Producer> producer_;
};

}  // namespace keel::testing
