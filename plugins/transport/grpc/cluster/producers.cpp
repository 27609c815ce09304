#include "cluster/producers.hpp"

#include <algorithm>

namespace keel::rpc {

void Producers::add(const std::string& topic, Producer& producer) {
  std::vector<Producer*>& producers = by_topic_[topic];
  producers.push_back(&producer);
  if (producers.size() == 1) tell_masters(&Master::join_producers, topic);
}

void Producers::remove(const std::string& topic, Producer& producer) {
  std::vector<Producer*>& producers = by_topic_[topic];
  std::erase(producers, &producer);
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
  std::vector<Producer*>& producers = found->second;
  producers.front()->ask(std::move(check));
  std::ranges::rotate(producers, producers.begin() + 1);
}

void Producers::tell_masters(void (Master::*notice)(const std::string&), const std::string& topic) {
  cluster_.describe(topic, [notice, topic](const Result<Cluster::Topic>& found) {
    if (!found || !takes_type(found->config, "TRANSACTION")) return;
    for (const BrokerQueues& share : found->shares) {
      if (share.is_up()) std::invoke(notice, *share.master, topic);
    }
  });
}

}  // namespace keel::rpc
