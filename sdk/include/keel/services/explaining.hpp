// What has become of one message.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/services/offsets.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

enum class Fate : std::uint8_t {
  waiting,
  /// Delayed, or part of an open transaction.
  scheduled,
  filtered_out,
  in_flight,
  consumed,
  retrying,
  dead,
};

struct Whereabouts {
  std::string id;
  std::string topic;
  /// Empty if no group reads the topic.
  std::string group;
  Fate fate = Fate::waiting;
  /// For a person.
  std::string detail;
  /// When that changes by itself; zero if it does not.
  TimeMs until = 0;
};

/// Threading: any thread. Each gives an entry for every group of the message's topic, and none for
/// an unknown message.
class Explaining {
 public:
  /// `id` is the message's unique key. With no topic named, all are searched.
  virtual Result<std::vector<Whereabouts>> by_id(std::string_view topic, std::string_view id) = 0;
  /// For one group.
  virtual Result<Whereabouts> by_offset(std::string_view group, QueueName queue,
                                        QueueOffset offset) = 0;

 protected:
  ~Explaining() = default;
};

}  // namespace keel
