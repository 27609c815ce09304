#pragma once

#include <keel/filter.h>

#include <atomic>
#include <keel/memory.hpp>
#include <keel/message.hpp>
#include <keel/services/membership.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "broker/hosting/plugin_watchdog.hpp"
#include "common/call_meter.hpp"

namespace keel::broker {

/// The share of the memory budget that compiled filters may take.
struct FilterMemory {
  explicit FilterMemory(std::shared_ptr<MemoryBudget> whole_budget)
      : whole(std::move(whole_budget)), share(whole->limit() / 8) {}

  std::shared_ptr<MemoryBudget> whole;
  MemoryBudget share;
};

/// One expression of one filter plugin. It can exist before the plugin has compiled it.
///
/// Threading: any thread.
class CompiledFilter : public std::enable_shared_from_this<CompiledFilter> {
 public:
  /// For an SQL92 expression that calls other filters. They belong to it alone.
  struct Calls {
    /// What the plugin is given in place of the expression.
    std::string text = {};
    std::vector<std::shared_ptr<CompiledFilter>> filters = {};
  };

  /// The plugin is given the text that follows the prefix, which names the plugin.
  CompiledFilter(SharedWorkers workers, FilterExpression source, std::size_t prefix_bytes,
                 std::shared_ptr<FilterMemory> memory, Calls calls);
  CompiledFilter(const CompiledFilter&) = delete;
  CompiledFilter& operator=(const CompiledFilter&) = delete;
  ~CompiledFilter();

  const FilterExpression& source() const { return source_; }

  /// Compiles it on this thread, unless that has been done.
  Status compile();
  /// Compiles it on one of the plugin's threads. `done` may run inside this call.
  void when_compiled(std::function<void(Status)> done);

  bool is_compiled() const { return is_compiled_.load(); }
  bool was_refused() const { return is_compiled() && compiled_ == nullptr; }
  /// Fails if the plugin refused the expression, or is stuck or disabled.
  Status status() const;

  /// Whether its plugin, and each that it calls, has promised to return soon.
  bool has_bounded_cost() const { return has_bounded_cost_; }
  /// Whose threads it runs on: those of the plugin that has made no such promise, if there is one.
  const SharedWorkers& runner() const { return runner_; }

  /// Whether it is so short and quick that a network thread may compile and run it.
  bool may_run_inline() const {
    constexpr std::size_t max_inline_expression_bytes = 1'024;
    return has_bounded_cost() && expression_.size() <= max_inline_expression_bytes &&
           !is_slow_.load(std::memory_order_relaxed);
  }

  /// Says whether its last scan took too long for a network thread.
  void set_slow(bool slow) { is_slow_.store(slow, std::memory_order_relaxed); }

  /// As PluginWorkers::run.
  void run_on_worker(std::function<void()> run, std::function<void(Status)> done);

  /// Once it is compiled: if there are any, a message with another hash cannot match. Sorted.
  std::span<const std::int32_t> tag_hashes() const { return tag_hashes_; }

  /// The sole use of a compiled filter, for the length of one scan.
  class Matcher {
   public:
    Matcher(CompiledFilter& filter, std::string group)
        : filter_(filter), group_(std::move(group)), lock_(filter.mutex_) {}
    /// For a network thread.
    Matcher(CompiledFilter& filter, std::string group, std::try_to_lock_t tag)
        : filter_(filter),
          group_(std::move(group)),
          lock_(filter.mutex_, tag),
          watched_(std::in_place, *filter.workers_, "match", filter.subject_) {}
    ~Matcher();

    /// False if another thread was using the filter.
    bool is_usable() const { return lock_.owns_lock(); }

    /// A failure is logged and counted here. The caller must leave that message in its queue.
    Result<bool> matches(const Message& message);

   private:
    Result<bool> ask_plugin(const keel_message& candidate, const Message& message);

    CompiledFilter& filter_;
    std::string group_;
    std::unique_lock<std::mutex> lock_;
    std::optional<WatchedInlineWork> watched_;
    std::uint64_t calls_ = 0;
    std::chrono::nanoseconds time_{};
  };

 private:
  void set_charged_bytes(std::size_t bytes);
  Error report_failure(const Message& message, const keel_error& error);

  const SharedWorkers workers_;
  const HostedPlugin& plugin_ = workers_->plugin();
  const keel_filter& table_ = table_of<keel_filter>(plugin_);
  const CallMeter meter_{plugin_.host};
  const FilterExpression source_;
  const std::string_view expression_;
  /// Names it in the report of a stuck call.
  const std::string subject_;
  const std::shared_ptr<FilterMemory> memory_;
  const Calls called_;
  SharedWorkers runner_ = workers_;
  bool has_bounded_cost_ = table_.has_bounded_cost != 0;
  std::atomic<bool> is_slow_ = false;

  // These are constant once `is_compiled_` is set.
  std::atomic<bool> is_compiled_ = false;
  void* compiled_ = nullptr;
  Status outcome_;
  std::vector<std::int32_t> tag_hashes_;
  std::size_t charged_bytes_ = 0;

  /// Held for each call into the plugin. It guards the rest.
  std::mutex mutex_;
  TimeMs quiet_until_ = 0;
  std::uint32_t calls_ = 0;
};

/// Null selects every message.
using SharedFilter = std::shared_ptr<CompiledFilter>;

}  // namespace keel::broker
