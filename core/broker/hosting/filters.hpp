// Compiles subscriptions with the filter plugins.
#pragma once

#include <atomic>
#include <keel/host.hpp>
#include <keel/result.hpp>
#include <keel/services/membership.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "broker/hosting/compiled_filter.hpp"
#include "broker/hosting/hosted_plugin.hpp"

namespace keel::broker {

/// Compiles with one set of plugins.
///
/// Threading: any thread.
class FilterSet {
 public:
  explicit FilterSet(std::vector<HostedPlugin> plugins);

  /// Remembers what it compiled, since some clients repeat their expression in every request.
  Result<SharedFilter> compile(const FilterExpression& filter, TimeMs now);

  /// Those that it has compiled, and been asked for since then.
  std::vector<FilterExpression> used_since(TimeMs time);

 private:
  struct CacheEntry {
    SharedFilter selector;
    TimeMs last_used = 0;
  };

  Result<SharedFilter> compile_anew(const FilterExpression& filter) const;

  const std::vector<HostedPlugin> plugins_;
  std::mutex mutex_;
  std::map<FilterKind, std::map<std::string, CacheEntry, std::less<>>> compiled_;
  std::size_t remembered_bytes_ = 0;
};

/// The set that is in force.
///
/// Threading: any thread, but one reload at a time.
class Filters {
 public:
  Filters(std::vector<HostedPlugin> plugins, Host host)
      : host_(host), current_(std::make_shared<FilterSet>(std::move(plugins))) {}

  Result<SharedFilter> compile(const FilterExpression& filter) const;

  /// Goes up when what `compile` gave before is outdated.
  std::uint64_t generation() const { return generation_.load(); }

  std::vector<FilterExpression> used_lately() const;

  /// Fails unless the plugins accept all that is `in_use`.
  static Result<std::shared_ptr<FilterSet>> prepare(std::vector<HostedPlugin> plugins,
                                                    std::span<const FilterExpression> in_use,
                                                    TimeMs now);
  void install(std::shared_ptr<FilterSet> prepared);

 private:
  Host host_;
  std::atomic<std::shared_ptr<FilterSet>> current_;
  std::atomic<std::uint64_t> generation_ = 0;
};

}  // namespace keel::broker
