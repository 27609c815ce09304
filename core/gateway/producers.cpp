#include "gateway/producers.hpp"

#include <algorithm>

namespace keel::gateway {

void Producers::add(const SendPermit& permit, TransactionListener& listener) {
  const std::string& topic = permit.topic();
  std::vector<Producer>& producers = by_topic_[topic];
  producers.push_back({permit, &listener});
  if (producers.size() == 1) tell_masters(&Master::join_producers, topic);
}

void Producers::remove(const std::string& topic, TransactionListener& listener) {
  std::vector<Producer>& producers = by_topic_[topic];
  std::erase_if(producers, [&](const Producer& one) { return one.listener == &listener; });
  if (!producers.empty()) return;
  by_topic_.erase(topic);
  tell_masters(&Master::leave_producers, topic);
}

void Producers::rejoin() {
  for (const auto& [topic, producers] : by_topic_) tell_masters(&Master::join_producers, topic);
}

void Producers::pass_on(TransactionCheck check) {
  const std::string topic{find_property(check.half.properties, property::producer_group)};
  const auto found = by_topic_.find(topic);
  // A master gives a transaction up after so many checks, so it must not go on asking nobody.
  if (found == by_topic_.end()) return tell_masters(&Master::leave_producers, topic);
  std::vector<Producer>& producers = found->second;
  // A Remoting producer can put a message of any topic into this producer group.
  const auto& [permit, listener] = producers.front();
  if (guard_.decide(permit.caller(), {Action::publish, check.half.topic}))
    listener->ask(std::move(check));
  std::ranges::rotate(producers, producers.begin() + 1);
}

void Producers::tell_masters(void (Master::*notice)(const std::string&), const std::string& topic) {
  cluster_.describe(topic, [notice, topic](const Result<TopicRoute>& found) {
    if (!found || !takes_type(found->config, "TRANSACTION")) return;
    for (const BrokerQueues& part : found->brokers) {
      if (part.is_up()) std::invoke(notice, *part.master, topic);
    }
  });
}

}  // namespace keel::gateway
