#include "broker/hosting/filters.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdlib>

#include <keel/names.hpp>
#include "broker/hosting/filter_calls.hpp"
#include "broker/hosting/hosted_plugin.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

constexpr std::size_t max_expression_bytes = std::size_t{64} << 10;
/// Below this, the cache keeps even the filters that nobody uses.
constexpr std::size_t least_eviction_bytes = std::size_t{8} << 20;
constexpr TimeMs shortest_eviction_interval_ms = 1'000;
/// A refusal is kept for those who wait for it. After this, the plugin is asked again.
constexpr TimeMs refusal_lifetime_ms = 5'000;

struct Routed {
  std::string_view plugin;
  std::string_view expression;
};

bool selects_everything(const FilterExpression& filter) {
  return filter.kind == FilterKind::tag && (filter.text.empty() || filter.text == "*");
}

Routed route(const FilterExpression& filter) {
  std::string_view text = filter.text;
  if (filter.kind == FilterKind::tag) return {"tag", text};

  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const std::size_t name_end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_");
  if (name_end == 0 || name_end == std::string_view::npos || text[name_end] != ':') {
    return {"sql92", filter.text};
  }
  const std::size_t start = std::min(text.find_first_not_of(' ', name_end + 1), text.size());
  return {text.substr(0, name_end), text.substr(start)};
}

}  // namespace

FilterSet::FilterSet(std::vector<HostedPlugin> plugins, PluginWatchdog& watchdog,
                     std::shared_ptr<MemoryBudget> memory)
    : plugins_(std::move(plugins)), memory_(std::make_shared<FilterMemory>(std::move(memory))) {
  for (const HostedPlugin& plugin : plugins_) workers_.push_back(watchdog.add(plugin));
}

Result<SharedFilter> FilterSet::find(const FilterExpression& filter, TimeMs now) {
  bool is_new = false;
  Result<SharedFilter> found = find_or_add(filter, now, is_new);
  if (!found) return found;
  CompiledFilter& compiled = **found;
  if (compiled.may_run_inline()) {
    Status usable = compiled.is_compiled() ? Status{} : compiled.status();
    if (usable) usable = compiled.compile();
    if (!usable) return usable.error();
  } else if (is_new) {
    compiled.when_compiled([](const Status& /*readers_get_it*/) {});
  }
  return found;
}

Status FilterSet::compile_now(const FilterExpression& filter, TimeMs now) {
  bool is_new = false;
  const Result<SharedFilter> found = find_or_add(filter, now, is_new);
  return found ? (*found)->compile() : found.error();
}

Result<SharedFilter> FilterSet::find_or_add(const FilterExpression& filter, TimeMs now,
                                            bool& is_new) {
  std::vector<SharedFilter> evicted;
  const std::scoped_lock lock{mutex_};
  Cache& cache = cache_[filter.kind];
  if (const auto found = cache.find(filter.text); found != cache.end()) {
    CacheEntry& entry = found->second;
    entry.last_used = now;
    if (!entry.filter->was_refused() || now - entry.created < refusal_lifetime_ms) {
      return entry.filter;
    }
  }

  if (filter.text.size() > max_expression_bytes) {
    return fail(Cause::invalid_filter, "the filter has {} bytes. Shorten it to {}.",
                filter.text.size(), max_expression_bytes);
  }
  evicted = evict_unused(now);
  if (evicted.empty() && !memory_->share.has_room_for(filter.text.size())) {
    return fail(Cause::limit_reached,
                "compiled filters take all of their {} MiB, an eighth of the broker's memory "
                "budget. Use fewer different expressions, or give the broker more memory.",
                memory_->share.limit() >> 20);
  }
  std::size_t calls_left = max_filter_calls;
  Result<SharedFilter> added = make(filter, calls_left);
  if (!added) return added;
  cache.insert_or_assign(filter.text, CacheEntry{*added, now, now});
  is_new = true;
  return added;
}

Result<SharedFilter> FilterSet::make(const FilterExpression& filter,
                                     std::size_t& calls_left) const {
  const Routed routed = route(filter);
  const HostedPlugin* plugin = find_plugin(plugins_, routed.plugin);
  if (plugin == nullptr) {
    return fail(Cause::unsupported,
                "filter \"{0:.64}\" is not loaded. Add [filter.{0:.64}] to the broker's "
                "configuration.",
                routed.plugin);
  }
  if (!plugin->disabled.empty()) return Error{Cause::internal, plugin->disabled};

  SplitSql split = routed.plugin == "sql92" ? split_calls(routed.expression) : SplitSql{};
  if (split.calls.size() > calls_left) {
    return fail(Cause::invalid_filter, "the expression calls more than {} filters. Use fewer.",
                max_filter_calls);
  }
  calls_left -= split.calls.size();
  CompiledFilter::Calls calls{split.calls.empty() ? "" : std::move(split.text)};
  SharedWorkers runner;
  for (const std::string& call : split.calls) {
    const Result<SharedFilter> called = make({FilterKind::sql92, call}, calls_left);
    if (!called) return called.error();
    calls.filters.push_back(*called);
    if ((*called)->has_bounded_cost()) continue;
    // On one plugin's threads, another that hangs would stop the first one's users.
    if (runner && runner != (*called)->runner()) {
      return fail(Cause::invalid_filter,
                  "the expression calls [{}] and [{}], but may call only one plugin whose cost is "
                  "not bounded. Let one declare has_bounded_cost.",
                  title_of(runner->plugin()), title_of((*called)->runner()->plugin()));
    }
    runner = (*called)->runner();
  }
  return std::make_shared<CompiledFilter>(workers_[plugin - plugins_.data()], filter,
                                          filter.text.size() - routed.expression.size(), memory_,
                                          std::move(calls));
}

std::vector<SharedFilter> FilterSet::evict_unused(TimeMs now) {
  std::vector<SharedFilter> evicted;
  const MemoryBudget& share = memory_->share;
  // Each eviction walks the cache, so one that found little to free is not repeated at once.
  const std::size_t threshold = std::min(least_eviction_bytes, share.limit() / 2);
  const bool is_due = share.used() >= next_eviction_bytes_ ||
                      std::abs(now - last_eviction_) >= shortest_eviction_interval_ms;
  if (share.used() < threshold || !is_due) return evicted;

  for (auto& [kind, cache] : cache_) {
    for (auto entry = cache.begin(); entry != cache.end();) {
      const bool is_unused = entry->second.filter.use_count() == 1;
      if (is_unused) evicted.push_back(std::move(entry->second.filter));
      entry = is_unused ? cache.erase(entry) : std::next(entry);
    }
  }
  last_eviction_ = now;
  next_eviction_bytes_ = evicted.empty() ? share.used() + threshold : share.used();
  return evicted;
}

std::vector<FilterExpression> FilterSet::used_since(TimeMs time) {
  std::vector<FilterExpression> used;
  const std::scoped_lock lock{mutex_};
  for (const auto& [kind, cache] : cache_) {
    for (const auto& [text, entry] : cache) {
      if (entry.last_used >= time && !entry.filter->was_refused()) used.push_back({kind, text});
    }
  }
  return used;
}

Filters::Filters(std::vector<HostedPlugin> plugins, Bindings bindings, PluginWatchdog& watchdog,
                 std::shared_ptr<MemoryBudget> memory, Host host)
    : bindings_(std::move(bindings)),
      watchdog_(watchdog),
      memory_(std::move(memory)),
      host_(host),
      current_(std::make_shared<FilterSet>(std::move(plugins), watchdog, memory_)) {}

std::optional<FilterExpression> Filters::bind(std::string_view group, std::string_view topic,
                                              const FilterExpression& own) const {
  const auto bound = bindings_.find(group);
  // What is being retried has passed the filter already.
  if (bound == bindings_.end() || topic.starts_with(retry_prefix)) return std::nullopt;
  FilterExpression of_group{FilterKind::sql92, bound->second};
  if (selects_everything(own)) return of_group;
  const Routed first = route(own);
  const Routed second = route(of_group);
  return FilterExpression{FilterKind::sql92, as_call(first.plugin, first.expression) + " AND " +
                                                 as_call(second.plugin, second.expression)};
}

Result<SharedFilter> Filters::find(const FilterExpression& filter) const {
  if (selects_everything(filter)) return SharedFilter{};
  return current_.load()->find(filter, host_.now_ms());
}

std::vector<FilterExpression> Filters::used_lately() const {
  constexpr TimeMs longest_poll_ms = 120'000;
  std::vector<FilterExpression> used =
      current_.load()->used_since(host_.now_ms() - longest_poll_ms);
  for (const auto& [group, text] : bindings_) used.push_back({FilterKind::sql92, text});
  return used;
}

void Filters::add_faults(std::vector<PluginFault>& faults) const {
  broker::add_faults(current_.load()->workers(), faults);
}

Result<std::shared_ptr<FilterSet>> Filters::prepare(
    std::vector<HostedPlugin> plugins, std::span<const FilterExpression> in_use) const {
  auto prepared = std::make_shared<FilterSet>(std::move(plugins), watchdog_, memory_);
  for (const FilterExpression& filter : in_use) {
    const Status compiled = prepared->compile_now(filter, host_.now_ms());
    if (compiled) continue;
    return fail(compiled.error().cause,
                "consumers have used \"{:.200}\" in the last 2 minutes, but then {}", filter.text,
                compiled.error().message);
  }
  return prepared;
}

void Filters::install(std::shared_ptr<FilterSet> prepared) {
  current_.store(std::move(prepared));
  ++generation_;
}

}  // namespace keel::broker
