#include "broker/hosting/filters.hpp"

#include <algorithm>
#include <cstddef>

#include "broker/hosting/hosted_plugin.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

constexpr std::size_t max_expression_bytes = std::size_t{64} << 10;
constexpr std::size_t max_remembered_bytes = std::size_t{1} << 20;
constexpr std::size_t bytes_per_remembered = 256;

struct Routed {
  std::string_view plugin;
  std::string_view expression;
};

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

FilterSet::FilterSet(std::vector<HostedPlugin> plugins) : plugins_(std::move(plugins)) {
  std::ranges::for_each(plugins_, start_counters);
}

Result<SharedFilter> FilterSet::compile(const FilterExpression& filter, TimeMs now) {
  {
    const std::scoped_lock lock{mutex_};
    auto& known = compiled_[filter.kind];
    if (const auto found = known.find(filter.text); found != known.end()) {
      found->second.last_used = now;
      return found->second.selector;
    }
  }
  Result<SharedFilter> selector = compile_anew(filter);
  if (selector) {
    const std::scoped_lock lock{mutex_};
    if (remembered_bytes_ > max_remembered_bytes) {
      compiled_.clear();
      remembered_bytes_ = 0;
    }
    remembered_bytes_ += bytes_per_remembered + filter.text.size();
    compiled_[filter.kind].emplace(filter.text, CacheEntry{*selector, now});
  }
  return selector;
}

std::vector<FilterExpression> FilterSet::used_since(TimeMs time) {
  std::vector<FilterExpression> used;
  const std::scoped_lock lock{mutex_};
  for (const auto& [kind, by_text] : compiled_) {
    for (const auto& [text, remembered] : by_text) {
      if (remembered.last_used >= time) used.push_back({kind, text});
    }
  }
  return used;
}

Result<SharedFilter> FilterSet::compile_anew(const FilterExpression& filter) const {
  if (filter.text.size() > max_expression_bytes) {
    return fail(Cause::invalid_filter, "the filter has {} bytes. Shorten it to {}.",
                filter.text.size(), max_expression_bytes);
  }
  const Routed routed = route(filter);
  const HostedPlugin* plugin = find_plugin(plugins_, routed.plugin);
  if (plugin == nullptr) {
    return fail(Cause::unsupported,
                "filter \"{0:.64}\" is not loaded. Add [filter.{0:.64}] to the broker's "
                "configuration.",
                routed.plugin);
  }
  keel_error error{};
  void* compiled = table_of<keel_filter>(*plugin).create(&plugin->host.table(),
                                                         to_bytes(routed.expression), &error);
  if (compiled == nullptr) {
    return fail(Cause::invalid_filter, "filter \"{}\" refuses \"{:.200}\": {}", routed.plugin,
                routed.expression, reason_in(error));
  }
  return std::make_shared<CompiledFilter>(*plugin, compiled);
}

Result<SharedFilter> Filters::compile(const FilterExpression& filter) const {
  if (filter.kind == FilterKind::tag && (filter.text.empty() || filter.text == "*"))
    return SharedFilter{};
  return current_.load()->compile(filter, host_.now_ms());
}

std::vector<FilterExpression> Filters::used_lately() const {
  constexpr TimeMs longest_poll_ms = 120'000;
  return current_.load()->used_since(host_.now_ms() - longest_poll_ms);
}

Result<std::shared_ptr<FilterSet>> Filters::prepare(std::vector<HostedPlugin> plugins,
                                                    std::span<const FilterExpression> in_use,
                                                    TimeMs now) {
  auto prepared = std::make_shared<FilterSet>(std::move(plugins));
  for (const FilterExpression& filter : in_use) {
    const Result<SharedFilter> selector = prepared->compile(filter, now);
    if (selector) continue;
    return fail(selector.error().cause,
                "consumers have used \"{:.200}\" in the last 2 minutes, but then {}", filter.text,
                selector.error().message);
  }
  return prepared;
}

void Filters::install(std::shared_ptr<FilterSet> prepared) {
  current_.store(std::move(prepared));
  ++generation_;
}

}  // namespace keel::broker
