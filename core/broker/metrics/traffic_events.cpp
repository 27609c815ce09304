#include "broker/metrics/traffic_events.hpp"

#include <thread>

namespace keel::broker {

// The bounds are those of RocketMQ's metrics.
Histogram TrafficEvents::histogram_for(Event event) {
  static constexpr std::array<double, 6> body_bytes{1 << 10, 4 << 10, 512 << 10,
                                                    1 << 20, 2 << 20, 4 << 20};
  static constexpr std::array<double, 6> delay_seconds{60, 600, 3'600, 43'200, 86'400, 259'200};
  static constexpr std::array<double, 6> decision_ms{5, 60, 600, 3'600, 43'200, 86'400};
  if (event <= Event::stored_transactional) return {body_bytes};
  if (event == Event::timer_started) return {delay_seconds};
  if (event == Event::committed || event == Event::rolled_back) return {decision_ms};
  return {};
}

Histogram& TrafficEvents::entry(Key key) {
  const auto [found, is_new] = counts_.try_emplace(key);
  if (is_new) found->second = histogram_for(key.event);
  return found->second;
}

void TrafficEvents::add(Key key, double value, std::uint64_t times) {
  const std::scoped_lock lock{mutex_};
  entry(key).add(value, times);
}

void TrafficEvents::add(Key key, const Histogram& values) {
  const std::scoped_lock lock{mutex_};
  entry(key).add(values);
}

std::deque<std::pair<TrafficEvents::Key, Histogram>> TrafficEvents::entries() const {
  constexpr int entries_per_lock = 256;
  std::deque<std::pair<Key, Histogram>> copies;
  while (true) {
    std::this_thread::yield();
    const std::scoped_lock lock{mutex_};
    auto next = copies.empty() ? counts_.begin() : counts_.upper_bound(copies.back().first);
    for (int left = entries_per_lock; left > 0 && next != counts_.end(); --left)
      copies.emplace_back(*next++);
    if (next == counts_.end()) return copies;
  }
}

std::optional<EventCount> TrafficEvents::with_names(Key key) const {
  const auto state = log_.read();
  const std::string* topic = state->topics.index().find(key.topic);
  const std::string* group = state->groups.index().find(key.group);
  if (topic == nullptr || (group == nullptr && key.group != 0)) return std::nullopt;
  return EventCount{key.event, *topic, group == nullptr ? "" : *group, {}};
}

std::vector<EventCount> TrafficEvents::all() const {
  std::vector<EventCount> named;
  for (const auto& [key, values] : entries()) {
    if (std::optional<EventCount> one = with_names(key))
      named.emplace_back(std::move(*one)).values = values;
  }
  return named;
}

void TrafficEvents::prune() {
  for (const auto& [key, values] : entries()) {
    if (with_names(key)) continue;
    const std::scoped_lock lock{mutex_};
    counts_.erase(key);
  }
}

}  // namespace keel::broker
