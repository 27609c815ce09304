#pragma once

#include <keel/services/gateway.hpp>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_set>

#include "group_membership.hpp"

namespace keel::rpc {

struct GrpcContext;

/// Lists the consumers that receive without a Telemetry stream among their groups' members. After a
/// restart of this node, Python's and Go's clients do so for minutes.
///
/// Threading: the loop's thread, except for `is_news`.
class StreamlessConsumers {
 public:
  explicit StreamlessConsumers(GrpcContext& context) : context_(context) {}

  /// [any thread] True for one of a consumer's receives between two sweeps, so that the others need
  /// not wake the loop.
  bool is_news(const ReadPermit& permit);

  void add(const ReadPermit& permit, const ClientInfo& client, const FilterExpression& filter);
  void heard_from(const std::string& client_id);
  void forget(const std::string& client_id);
  /// Drops silent consumers, from now on.
  void sweep_later();
  /// For when the loop has stopped.
  void close() { consumers_.clear(); }

 private:
  /// The client id and the group.
  using Key = std::pair<std::string, std::string>;

  struct Consumer {
    Caller caller;
    Member member;
    std::uint64_t member_key = next_member_key();
    TimeMs renewed_at = 0;
    std::vector<std::shared_ptr<void>> memory;
    std::optional<GroupMembership> membership;
  };
  using Consumers = std::map<Key, Consumer>;

  void renew(const Key& key, Consumer& consumer);
  void list(const Key& key);
  Consumers::iterator drop(Consumers::iterator consumer);

  GrpcContext& context_;
  Consumers consumers_;
  std::mutex mutex_;
  /// Hashes of client id, group and topic.
  std::unordered_set<std::size_t> recent_;
};

}  // namespace keel::rpc
