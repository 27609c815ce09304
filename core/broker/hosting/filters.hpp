// Compiles subscriptions with the filter plugins.
#pragma once

#include <atomic>
#include <keel/services/membership.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "broker/hosting/compiled_filter.hpp"

namespace keel::broker {

/// One set of filter plugins, and the expressions that they have compiled.
///
/// Threading: any thread.
class FilterSet {
 public:
  FilterSet(std::vector<HostedPlugin> plugins, PluginWatchdog& watchdog,
            std::shared_ptr<MemoryBudget> memory);

  /// Never waits for a plugin, so the result may not be compiled yet. Results are cached, since
  /// some clients repeat their expression in every request.
  Result<SharedFilter> find(const FilterExpression& filter, TimeMs now);

  /// Compiles it on this thread, however long that takes.
  Status compile_now(const FilterExpression& filter, TimeMs now);

  /// The expressions that have been asked for since then, and not refused.
  std::vector<FilterExpression> used_since(TimeMs time);

  std::span<const SharedWorkers> workers() const { return workers_; }

 private:
  struct CacheEntry {
    SharedFilter filter;
    TimeMs created = 0;
    TimeMs last_used = 0;
  };

  using Cache = std::map<std::string, CacheEntry, std::less<>>;

  /// Sets `is_new` if it was not in the cache.
  Result<SharedFilter> find_or_add(const FilterExpression& filter, TimeMs now, bool& is_new);

  /// It takes one of `calls_left` for each filter that the expression calls.
  Result<SharedFilter> make(const FilterExpression& filter, std::size_t& calls_left) const;
  /// Needs the lock. Returns the filters, to be destroyed without it.
  std::vector<SharedFilter> evict_unused(TimeMs now);

  const std::vector<HostedPlugin> plugins_;
  /// One for each plugin.
  std::vector<SharedWorkers> workers_;
  const std::shared_ptr<FilterMemory> memory_;

  std::mutex mutex_;
  std::map<FilterKind, Cache> cache_;
  std::size_t next_eviction_bytes_ = 0;
  TimeMs last_eviction_ = 0;
};

/// The filter plugins that are in force. A reload replaces them.
///
/// Threading: any thread, but one reload at a time.
class Filters {
 public:
  /// The SQL92 expression of each group that the file binds to one.
  using Bindings = std::map<std::string, std::string, std::less<>>;

  Filters(std::vector<HostedPlugin> plugins, Bindings bindings, PluginWatchdog& watchdog,
          std::shared_ptr<MemoryBudget> memory, Host host);

  /// What selects only what both the member's own filter and its group's select. Nothing if the
  /// group has none for this topic.
  std::optional<FilterExpression> bind(std::string_view group, std::string_view topic,
                                       const FilterExpression& own) const;

  /// As FilterSet::find.
  Result<SharedFilter> find(const FilterExpression& filter) const;

  /// Goes up when what `find` gave before is outdated.
  std::uint64_t generation() const { return generation_.load(); }

  /// With those that groups are bound to.
  std::vector<FilterExpression> used_lately() const;
  void add_faults(std::vector<PluginFault>& faults) const;

  /// Fails unless the plugins accept all that is `in_use`.
  Result<std::shared_ptr<FilterSet>> prepare(std::vector<HostedPlugin> plugins,
                                             std::span<const FilterExpression> in_use) const;
  void install(std::shared_ptr<FilterSet> prepared);

 private:
  const Bindings bindings_;
  PluginWatchdog& watchdog_;
  const std::shared_ptr<MemoryBudget> memory_;
  Host host_;
  std::atomic<std::shared_ptr<FilterSet>> current_;
  std::atomic<std::uint64_t> generation_ = 0;
};

}  // namespace keel::broker
