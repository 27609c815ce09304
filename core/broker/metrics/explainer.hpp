#pragma once

#include <keel/services/explaining.hpp>
#include <keel/services/inspecting.hpp>
#include <set>

#include "broker/consume/scanner.hpp"
#include "broker/groups/members.hpp"
#include "broker/hosting/filters.hpp"
#include "broker/log/message_reader.hpp"
#include "broker/metrics/inspector.hpp"
#include "broker/metrics/progress_meter.hpp"
#include "broker/metrics/traffic.hpp"

namespace keel::broker {

/// Follows a message by its unique key, which every retry and dead letter keeps.
class Explainer {
 public:
  Explainer(const BrokerLog& log, const MessageReader& messages, Scanner& scanner,
            const Filters& filters, const Inspector& inspector, const ProgressMeter& progress,
            const Members& members, const Traffic& traffic, Host host)
      : log_(log),
        messages_(messages),
        scanner_(scanner),
        filters_(filters),
        inspector_(inspector),
        progress_(progress),
        members_(members),
        traffic_(traffic),
        host_(host) {}

  Result<std::vector<Whereabouts>> by_id(std::string_view topic, std::string_view id);
  Result<Whereabouts> by_offset(std::string_view group, QueueName queue, QueueOffset offset);

 private:
  /// One stored copy of the message.
  struct Copy {
    std::string topic;
    QueueKey queue = 0;
    QueueOffset offset = 0;
    Position position = 0;
    std::int32_t retries = 0;
    /// If it is parked: its timer's time, or zero for a half message.
    TimeMs due = 0;
    /// These two are for a parked copy too.
    bool is_half = false;
    bool is_pending = false;
  };

  /// What is known of the message before any group is looked at.
  struct Trace {
    std::string_view id;
    std::vector<Copy> parked;
    /// Sorted: the topics that may hold a copy.
    std::vector<TopicId> topics;
  };

  struct Explanation {
    Fate fate;
    std::string detail;
    TimeMs until = 0;
  };

  Result<std::optional<Copy>> newest_in(const std::string& topic, const Trace& trace,
                                        Reach reach) const;
  Result<std::vector<Whereabouts>> find_in(const std::set<std::string>& topics, const Trace& trace,
                                           Reach reach) const;
  /// Whether the group may have had a retry or a dead letter of it that can no longer be found.
  bool may_have_expired_copy(const std::string& group, const Copy& copy, std::string_view id) const;
  /// The pending ones come first. It leaves out those whose topic has been deleted since.
  Result<std::vector<Copy>> parked_copies(std::string_view id) const;
  static Explanation judge_parked(const Copy& copy);
  bool may_have_deleted_copy(const std::string& group, const Copy& copy) const;
  Result<Explanation> follow(const std::string& group, const Copy& original,
                             const Trace& trace) const;
  Result<Explanation> judge_dead_letter(const std::string& group, const Copy& newest,
                                        std::string_view id, Reach reach) const;
  Result<Explanation> judge(std::string_view group, const Copy& copy) const;
  Result<Explanation> judge_in_lite_topic(std::string_view group, GroupId id, Copy copy) const;
  Result<Explanation> judge_in_queue(std::string_view group, const Copy& copy) const;
  Explanation judge_passed(GroupQueue reader, const Copy& copy) const;
  Explanation judge_ahead(std::string_view group, GroupQueue reader, const Copy& copy,
                          QueueOffset next) const;
  /// Whether any of the recorded filters selects the message.
  Result<bool> was_wanted(GroupQueue reader, Passage passage, const Copy& copy) const;
  Result<bool> is_wanted(GroupId group, const SharedFilter& selector, const Copy& copy) const;
  std::vector<std::string> groups_of(const std::string& topic) const;

  const BrokerLog& log_;
  const MessageReader& messages_;
  Scanner& scanner_;
  const Filters& filters_;
  const Inspector& inspector_;
  const ProgressMeter& progress_;
  const Members& members_;
  const Traffic& traffic_;
  Host host_;
};

}  // namespace keel::broker
