// Compiles subscriptions with the filter plugins, and matches messages against them.
#pragma once

#include <keel/filter.h>

#include <keel/host.hpp>
#include <keel/message.hpp>
#include <keel/result.hpp>
#include <keel/services/membership.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "broker/blueprint.hpp"

namespace keel::broker {

/// One compiled expression.
///
/// Threading: any thread.
class Selector {
 public:
  /// Takes over `compiled`.
  Selector(const HostedPlugin& plugin, void* compiled);
  Selector(const Selector&) = delete;
  Selector& operator=(const Selector&) = delete;
  ~Selector();

  /// If there are any, a message with another hash cannot match. Sorted.
  std::span<const std::int32_t> tag_hashes() const { return tag_hashes_; }

  /// A failure is logged and counted here. The caller must leave that message in its queue.
  Result<bool> matches(const Message& message);

 private:
  Error report_failure(const Message& message, const keel_error& error);

  HostedPlugin plugin_;
  const keel_filter& table_;
  void* compiled_;
  std::vector<std::int32_t> tag_hashes_;

  std::mutex mutex_;
  TimeMs quiet_until_ = 0;
};

/// Null selects every message.
using SharedSelector = std::shared_ptr<Selector>;

/// Threading: any thread.
class Filters {
 public:
  explicit Filters(std::vector<HostedPlugin> plugins) : plugins_(std::move(plugins)) {}

  /// Remembers what it compiled, since some clients repeat their expression in every request.
  Result<SharedSelector> compile(const FilterExpression& filter);

 private:
  Result<SharedSelector> compile_anew(const FilterExpression& filter) const;

  const std::vector<HostedPlugin> plugins_;
  std::mutex mutex_;
  std::map<FilterKind, std::map<std::string, SharedSelector, std::less<>>> compiled_;
  std::size_t remembered_bytes_ = 0;
};

}  // namespace keel::broker
