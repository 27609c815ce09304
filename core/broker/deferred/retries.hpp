#pragma once

#include <keel/services/deferring.hpp>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/deferred/delay_levels.hpp"
#include "broker/deferred/timers.hpp"
#include "broker/metrics/traffic.hpp"

namespace keel::broker {

/// A retry is a timer for a copy of the message in the group's retry topic.
class Retries {
 public:
  Retries(BrokerLog& log, Commits& commits, const MessageReader& messages, CatalogManager& catalog,
          Timers& timers, Traffic& traffic, Host host);

  void retry(const RetryRequest& request, std::function<void(Status)> done);
  std::span<const TimeMs> delay_levels_ms() const { return levels_.all_ms(); }

  /// Makes a copy for the group's dead-letter topic.
  static EncodedMessage encode_dead_letter(std::string_view group, Message message);
  /// If it has to create that topic, it flushes first.
  Status stage_dead_letter(Writer& writer, EncodedMessage& dead_letter);

  /// A retry of such a message succeeds, and stores nothing.
  bool was_removed(Position position) const { return messages_.was_removed(position); }

 private:
  struct Copy {
    EncodedMessage message;
    /// Nothing for a dead letter.
    std::optional<TimeMs> delay_ms = {};
    std::size_t body_bytes = 0;
  };

  Result<Commits::Point> store(const RetryRequest& request);
  void count(GroupId group, const Copy& copy);
  Result<Copy> read_copy(const RetryRequest& request, const GroupConfig& group) const;
  Copy make_copy(const RetryRequest& request, const GroupConfig& group, Message message) const;

  BrokerLog& log_;
  Commits& commits_;
  const MessageReader& messages_;
  CatalogManager& catalog_;
  Timers& timers_;
  Traffic& traffic_;
  const DelayLevels levels_;
  const Counter dead_letters_;
};

}  // namespace keel::broker
