#include "routing/name_settings.hpp"

#include <fmt/core.h>
#include <charconv>

namespace keel::routing {
namespace {

constexpr std::size_t max_sections = 16;
/// A section is listed in one reply, where escapes can make its texts six times as long.
constexpr std::size_t max_section_bytes = std::size_t{2} << 20;
constexpr std::size_t max_value_bytes = std::size_t{64} << 10;
constexpr std::size_t bytes_per_entry = 16;
/// When each ordered topic's setting was last changed or deleted.
constexpr std::string_view order_times_section = "KEEL_ORDER_TIMES";

}  // namespace

void NameSettingsTable::restore(Sections sections, Store store) {
  const std::scoped_lock lock{mutex_};
  sections_ = std::move(sections);
  store_ = std::move(store);
}

std::optional<std::string> NameSettingsTable::find(std::string_view section,
                                                   std::string_view key) const {
  const std::scoped_lock lock{mutex_};
  const auto entries = sections_.find(section);
  if (entries == sections_.end()) return std::nullopt;
  const auto entry = entries->second.find(std::string{key});
  return entry == entries->second.end() ? std::nullopt : std::optional{entry->second};
}

std::map<std::string, std::string> NameSettingsTable::list(std::string_view section) const {
  const std::scoped_lock lock{mutex_};
  const auto entries = sections_.find(section);
  return entries == sections_.end() ? Sections::mapped_type{} : entries->second;
}

std::optional<OrderSetting> NameSettingsTable::order_of(std::string_view topic) const {
  // The time is read first and written last, so that no old value gets a new time.
  const std::optional<std::string> time = find(order_times_section, topic);
  const std::optional<std::string> queues = find(ordered_topics_section, topic);
  if (!time && !queues) return std::nullopt;
  OrderSetting setting{std::string{topic}, queues.value_or("")};
  if (time) std::from_chars(time->data(), time->data() + time->size(), setting.changed_at);
  return setting;
}

Result<bool> NameSettingsTable::merge(const OrderSetting& setting) {
  const std::scoped_lock lock{merge_mutex_};
  const std::optional<OrderSetting> known = order_of(setting.topic);
  if (known && known->changed_at >= setting.changed_at) return false;
  Status kept = put(ordered_topics_section, setting.topic, setting.queues);
  if (kept) kept = put(order_times_section, setting.topic, std::to_string(setting.changed_at));
  if (!kept) return kept.error();
  return true;
}

Status NameSettingsTable::put(std::string_view section, std::string_view key,
                              std::string_view value) {
  const std::scoped_lock lock{mutex_};
  const auto known = sections_.find(section);
  std::size_t bytes = section.size() + key.size() + value.size();
  if (known != sections_.end()) {
    for (const auto& [other, text] : known->second) {
      if (other != key) bytes += bytes_per_entry + other.size() + text.size();
    }
  }
  const bool is_full = known == sections_.end() && sections_.size() >= max_sections;
  if (!value.empty() && (is_full || bytes > max_section_bytes || value.size() > max_value_bytes)) {
    return Error{Cause::limit_reached,
                 fmt::format("a name server keeps {} namespaces of settings, of {} MiB each, with "
                             "values of up to {} KiB. Delete some keys, or shorten the value.",
                             max_sections, max_section_bytes >> 20, max_value_bytes >> 10)};
  }
  if (Status kept = store_ ? store_(section, key, value) : Status{}; !kept) return kept;

  if (!value.empty()) {
    sections_[std::string{section}][std::string{key}] = value;
  } else if (known != sections_.end()) {
    known->second.erase(std::string{key});
    if (known->second.empty()) sections_.erase(known);
  }
  return {};
}

}  // namespace keel::routing
