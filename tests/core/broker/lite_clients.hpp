#pragma once

#include "with_pops.hpp"

namespace keel::test {

/// The producers and the members of group "g", for the parent topic "chats".
struct LiteClients {
  static TestBroker::Setup setup(const std::string& storage = "commitlog") {
    return {.storage = storage, .topics = {{"chats", "queues = 2\nmessage_type = 'lite'"}}};
  }

  /// Each message's lite topic is the first letter of its body, which is its id too.
  void send(const Texts& bodies) const {
    for (const std::string& body : bodies) send_to(body.substr(0, 1), body);
  }

  void send_to(const std::string& name, const std::string& body) const {
    must(broker->send({"chats", any_queue}, body, {{"__LITE_TOPIC", name}, {"UNIQ_KEY", body}}));
  }

  void set_group(PropertyMap attributes, GroupConfig config = {}) const {
    attributes["lite.bind.topic"] = "chats";
    config.attributes = std::move(attributes);
    must((*broker)->catalog.put_group(group, config));
  }

  Status change(LiteChange::Action action, const std::string& client, Texts names,
                LiteSeek seek = {}) const {
    return (*broker)->lite_subscriptions.change(
        {action, group, "chats", client, std::move(names), seek});
  }

  void subscribe(const std::string& client, Texts names, LiteSeek seek = {}) const {
    must(change(LiteChange::Action::add, client, std::move(names), seek));
  }

  Popped pop(const std::string& client, std::int32_t max_messages = 32,
             Order order = Order::none) const {
    const PopRequest request{.group = group,
                             .queue = {"chats", any_queue},
                             .max_messages = max_messages,
                             .invisible_ms = 10 * seconds,
                             .order = order,
                             .client_id = client};
    std::vector<Received> messages;
    const PopResult result = must((*broker)->popping.pop(
        request, [&](const Message& message) { messages.emplace_back(message); }));
    return {result, std::move(messages)};
  }

  bool ack(const LeaseId& lease) const {
    return must((*broker)->leases.ack(group, "chats", {&lease, 1})).at(0) == LeaseState::current;
  }

  /// Pops and acknowledges until nothing is left.
  Texts drain(const std::string& client) const {
    Texts bodies;
    for (Popped some = pop(client); some.delivered > 0; some = pop(client)) {
      for (std::size_t i = 0; i < some.messages.size(); ++i) {
        bodies.push_back(some.messages[i].body);
        EXPECT_TRUE(ack(some.lease(i)));
      }
    }
    return bodies;
  }

  /// The lag, and how much of it is in flight.
  std::pair<std::int64_t, std::int64_t> counts(const std::string& topic = "chats") const {
    std::pair<std::int64_t, std::int64_t> sum;
    for (const auto& queue : (*broker)->progress.measure_topic(group, topic)) {
      sum = {sum.first + queue.lag, sum.second + queue.in_flight};
    }
    return sum;
  }

  TestBroker* broker;
  std::string group = "g";
};

}  // namespace keel::test
