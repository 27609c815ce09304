#include "kernel/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "kernel/text.hpp"

namespace keel::kernel {
namespace {

Error bad_declaration(std::string reason) { return {Cause::invalid_argument, std::move(reason)}; }

}  // namespace

Result<Settings> Settings::read(std::span<const keel_setting> declared, const ConfigValue& table,
                                std::string_view title) {
  if (table.type != ConfigValue::Type::table) {
    return table.error(fmt::format("{0} must be a table, but is {1}. Write [{0}] on its own line.",
                                   title, table.describe()));
  }
  std::vector<std::string> names;
  for (const keel_setting& setting : declared) names.emplace_back(setting.name);

  Settings settings;
  for (const ConfigValue& entry : table.entries) {
    const auto name = std::ranges::find(names, entry.key);
    if (name == names.end()) {
      return entry.error(
          fmt::format("[{}] has no setting \"{}\". {}", title, entry.key,
                      names.empty() ? "It takes none; remove it." : suggest(entry.key, names)));
    }
    auto value = read_value(declared[name - names.begin()], entry);
    if (!value) {
      return entry.error(fmt::format("{}.{} {}", title, entry.key, value.error().message));
    }
    settings.values_.emplace(entry.key, std::move(*value));
    settings.given_.push_back(entry.key);
  }

  for (const keel_setting& setting : declared) {
    if (setting.default_value == nullptr || settings.values_.contains(setting.name)) continue;
    auto value = read_default(setting);
    if (!value) return value.error();
    settings.values_.emplace(setting.name, std::move(*value));
  }
  return settings;
}

std::optional<std::int64_t> Settings::number(std::string_view name, std::size_t index) const {
  const auto value = values_.find(name);
  if (value == values_.end() || index >= value->second.numbers.size()) return std::nullopt;
  return value->second.numbers[index];
}

std::optional<std::string_view> Settings::text(std::string_view name, std::size_t index) const {
  const auto value = values_.find(name);
  if (value == values_.end() || index >= value->second.texts.size()) return std::nullopt;
  return value->second.texts[index];
}

Settings Settings::with_text(std::string name, std::string_view text) const {
  Settings extended = *this;
  extended.values_[std::move(name)] = SettingValue{.texts = {std::string{text}}};
  return extended;
}

std::map<std::string, std::string> Settings::spelled(std::span<const keel_setting> declared) const {
  std::map<std::string, std::string> all;
  for (const keel_setting& setting : declared) {
    const auto value = values_.find(setting.name);
    if (value == values_.end() || setting.type == KEEL_SETTING_SECRET) continue;
    all.emplace(setting.name, spell(setting, value->second));
  }
  return all;
}

std::vector<std::string> Settings::differences(const Settings& other) const {
  auto names = values_;
  names.insert(other.values_.begin(), other.values_.end());
  std::vector<std::string> different;
  for (const auto& [name, value] : names) {
    const auto theirs = other.values_.find(name);
    if (!values_.contains(name) || theirs == other.values_.end() || theirs->second != value)
      different.push_back(name);
  }
  return different;
}

Status check_declarations(std::span<const keel_setting> declared) {
  std::vector<std::string_view> names;
  for (const keel_setting& setting : declared) {
    if (setting.name == nullptr || setting.help == nullptr) {
      return bad_declaration(
          fmt::format("setting number {} lacks a name or help.", names.size() + 1));
    }
    if (std::ranges::count(names, setting.name) != 0) {
      return bad_declaration(fmt::format("the setting \"{}\" is declared twice.", setting.name));
    }
    if (setting.type < KEEL_SETTING_BOOLEAN || setting.type > KEEL_SETTING_SECRET) {
      return bad_declaration(
          fmt::format("the setting \"{}\" has the unknown type {}.", setting.name, setting.type));
    }
    if (setting.min > setting.max) {
      return bad_declaration(fmt::format("the setting \"{}\" has a min of {}, above its max of {}.",
                                         setting.name, setting.min, setting.max));
    }
    if (setting.default_value != nullptr) {
      if (const auto value = read_default(setting); !value) return value.error();
    }
    names.emplace_back(setting.name);
  }
  return {};
}

}  // namespace keel::kernel
