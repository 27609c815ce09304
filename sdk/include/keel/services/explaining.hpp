// What has become of one message.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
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
  /// A reset or a seek has moved the group past it.
  skipped,
  before_start,
  /// The group is past it, and there is no record of how.
  passed,
  /// It was recalled, or its transaction did not commit.
  withdrawn,
  /// It was a dead letter, and an operator has discarded it.
  discarded,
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

/// Threading: any thread.
class Explaining {
 public:
  using Answer = Done<Result<std::vector<Whereabouts>>>;

  /// Gives an entry for every group of the message's topic, and none for an unknown message. `id`
  /// is the message's unique key. With no topic named, all are searched.
  virtual void by_id(const Caller& caller, std::string_view topic, std::string_view id,
                     Answer done) = 0;
  /// Gives one entry, for this group.
  virtual void by_offset(const Caller& caller, std::string_view group, QueueName queue,
                         QueueOffset offset, Answer done) = 0;

 protected:
  ~Explaining() = default;
};

}  // namespace keel
