#include "kernel/setting_value.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "common/address.hpp"
#include "kernel/outside_secret.hpp"
#include "kernel/text.hpp"
#include "kernel/units.hpp"

namespace keel::kernel {
namespace {

using Type = ConfigValue::Type;

// The readers below fail with the advice to give, or with none if the expected type says it all.
Error refuse(std::string advice = {}) { return {Cause::invalid_argument, std::move(advice)}; }

bool has_range(const keel_setting& setting) { return setting.min != 0 || setting.max != 0; }

std::string describe_range(const keel_setting& setting, std::span<const Unit> units = {}) {
  const auto spell = [&](std::int64_t bound) {
    return units.empty() ? std::to_string(bound) : format_quantity(bound, units);
  };
  if (!has_range(setting)) return "";
  if (setting.max == std::numeric_limits<std::int64_t>::max()) {
    // No size or duration is negative.
    if (setting.min == 0 && !units.empty()) return "";
    return fmt::format(" of at least {}", spell(setting.min));
  }
  return fmt::format(" from {} to {}", spell(setting.min), spell(setting.max));
}

std::string describe_choices(std::string_view choices) {
  const std::vector<std::string> all = split(choices, '|');
  std::string text;
  for (const std::string& choice : all) {
    if (!text.empty()) text += &choice == &all.back() ? " or " : ", ";
    text += fmt::format("\"{}\"", choice);
  }
  return text;
}

std::optional<std::string> as_text(const ConfigValue& value) {
  if (value.unquoted) return value.unquoted;
  if (value.type == Type::text) return value.text;
  return std::nullopt;
}

Result<SettingValue> within_range(const keel_setting& setting, std::int64_t number) {
  if (has_range(setting) && (number < setting.min || number > setting.max)) return refuse();
  return SettingValue{.numbers = {number}};
}

Result<SettingValue> read_quantity(const keel_setting& setting, const ConfigValue& value,
                                   std::span<const Unit> units) {
  // A bare number is a count of bytes. For a duration it could as well be seconds, and is refused.
  if (setting.type == KEEL_SETTING_SIZE && value.type == Type::integer && value.number >= 0) {
    return within_range(setting, value.number);
  }
  if (setting.type == KEEL_SETTING_DURATION && setting.choices != nullptr &&
      as_text(value) == setting.choices)
    return SettingValue{.numbers = {std::numeric_limits<std::int64_t>::max()}};
  const auto amount = parse_quantity(as_text(value).value_or(value.describe()), units);
  if (!amount) return amount.error();
  return within_range(setting, *amount);
}

Result<SettingValue> read_text(const keel_setting& setting, const ConfigValue& value) {
  const auto text = as_text(value);
  if (!text) return refuse(setting.choices == nullptr ? "Put it in quotes." : "");
  if (text->find('\0') != std::string::npos) return refuse("Remove the zero byte.");
  if (setting.choices != nullptr && std::ranges::count(split(setting.choices, '|'), *text) == 0) {
    return refuse();
  }
  return SettingValue{.texts = {*text}};
}

Result<SettingValue> read_secret(const keel_setting& setting, const ConfigValue& value) {
  if (value.type != Type::table) {
    return as_text(value).value_or("").empty() ? refuse("Put it in quotes.")
                                               : read_text(setting, value);
  }
  const Result<std::string> secret = read_outside_secret(value);
  if (!secret) return secret.error();
  return SettingValue{.texts = {*secret}};
}

Result<SettingValue> read_address(const ConfigValue& value) {
  const auto address = parse_address(as_text(value).value_or(""));
  if (!address) return address.error();
  return SettingValue{.numbers = {address->port}, .texts = {address->host}};
}

Result<SettingValue> read_entries(const ConfigValue& value, Type type, std::string_view example) {
  if (value.type != type) return refuse(fmt::format("Write it as in {}.", example));
  SettingValue read;
  for (const ConfigValue& entry : value.entries) {
    const auto text = as_text(entry);
    if (!text) return refuse(fmt::format("It holds {}, which is not text.", entry.describe()));
    if (type == Type::table) read.texts.push_back(entry.key);
    read.texts.push_back(*text);
  }
  return read;
}

Result<SettingValue> read_durations(const keel_setting& setting, const ConfigValue& value) {
  if (value.type != Type::list || value.entries.empty()) {
    return refuse(R"(Write it as in ["1s", "2m"].)");
  }
  SettingValue read;
  for (const ConfigValue& entry : value.entries) {
    const auto duration = read_quantity(setting, entry, duration_units);
    if (!duration) {
      return refuse(fmt::format("It holds {}. {}", entry.describe(), duration.error().message));
    }
    read.numbers.push_back(duration->numbers.front());
  }
  return read;
}

Result<SettingValue> read_by_type(const keel_setting& setting, const ConfigValue& value) {
  switch (setting.type) {
    case KEEL_SETTING_BOOLEAN:
      if (value.type == Type::boolean) return SettingValue{.numbers = {value.number}};
      break;
    case KEEL_SETTING_INTEGER:
      if (value.type == Type::integer) return within_range(setting, value.number);
      break;
    case KEEL_SETTING_SIZE:
      return read_quantity(setting, value, size_units);
    case KEEL_SETTING_DURATION:
      return read_quantity(setting, value, duration_units);
    case KEEL_SETTING_TEXT:
      return read_text(setting, value);
    case KEEL_SETTING_SECRET:
      return read_secret(setting, value);
    case KEEL_SETTING_ADDRESS:
      return read_address(value);
    case KEEL_SETTING_LIST:
      return read_entries(value, Type::list, R"(["a", "b"])");
    case KEEL_SETTING_DURATIONS:
      return read_durations(setting, value);
    default:
      return read_entries(value, Type::table, R"({ a = "b" })");
  }
  const bool is_only_quoted = value.type == Type::text &&
                              (value.text == "true" || value.text == "false" ||
                               value.text.find_first_not_of("-0123456789") == std::string::npos);
  return refuse(is_only_quoted ? "Write it without quotes." : "");
}

}  // namespace

std::string spell(const keel_setting& setting, const SettingValue& value) {
  const keel_setting_type type = setting.type;
  if (type == KEEL_SETTING_DURATION && setting.choices != nullptr &&
      value.numbers[0] == std::numeric_limits<std::int64_t>::max()) {
    return to_toml(setting.choices);
  }
  if (type == KEEL_SETTING_BOOLEAN) return value.numbers[0] != 0 ? "true" : "false";
  if (type == KEEL_SETTING_INTEGER) return std::to_string(value.numbers[0]);
  if (type == KEEL_SETTING_ADDRESS) {
    return to_toml(join_address(value.texts[0], static_cast<std::uint16_t>(value.numbers[0])));
  }
  std::vector<std::string> parts;
  for (const std::int64_t number : value.numbers) {
    parts.push_back(
        to_toml(format_quantity(number, type == KEEL_SETTING_SIZE ? size_units : duration_units)));
  }
  for (std::size_t i = 0; i < value.texts.size(); ++i) {
    parts.push_back(to_toml(value.texts[i]));
    if (type == KEEL_SETTING_MAP) parts.back() += " = " + to_toml(value.texts[++i]);
  }
  if (type == KEEL_SETTING_MAP) return "{" + join(parts, ", ") + "}";
  const bool is_list = type == KEEL_SETTING_LIST || type == KEEL_SETTING_DURATIONS;
  return is_list ? "[" + join(parts, ", ") + "]" : parts[0];
}

Result<SettingValue> read_value(const keel_setting& setting, const ConfigValue& value) {
  auto read = read_by_type(setting, value);
  if (read) return read;
  const std::string& advice = read.error().message;
  if (setting.type == KEEL_SETTING_SECRET && value.type == Type::table)
    return refuse("is unusable. " + advice);
  return refuse(
      fmt::format("must be {}, but is {}.{}{}", describe_accepted(setting),
                  setting.type == KEEL_SETTING_SECRET ? "something else" : value.describe(),
                  advice.empty() ? "" : " ", advice));
}

Result<SettingValue> read_default(const keel_setting& setting) {
  const auto parsed = parse_config(fmt::format("value = {}", setting.default_value), setting.name);
  auto read = parsed ? read_value(setting, parsed->entries.front())
                     : refuse(fmt::format("must be TOML, but is `{}`.", setting.default_value));
  if (read) return read;
  return refuse(fmt::format("the default of \"{}\" {}", setting.name, read.error().message));
}

std::string describe_accepted(const keel_setting& setting) {
  switch (setting.type) {
    case KEEL_SETTING_BOOLEAN:
      return "true or false";
    case KEEL_SETTING_INTEGER:
      return "an integer" + describe_range(setting);
    case KEEL_SETTING_SIZE:
      return "a size" + describe_range(setting, size_units);
    case KEEL_SETTING_DURATION:
      return "a duration" + describe_range(setting, duration_units) +
             (setting.choices == nullptr ? "" : ", or " + describe_choices(setting.choices));
    case KEEL_SETTING_TEXT:
      return setting.choices == nullptr ? "text" : describe_choices(setting.choices);
    case KEEL_SETTING_ADDRESS:
      return "an address";
    case KEEL_SETTING_SECRET:
      return "a secret text";
    case KEEL_SETTING_LIST:
      return "a list of texts";
    case KEEL_SETTING_DURATIONS:
      return "a list of durations" + describe_range(setting, duration_units);
    default:
      return "a table of texts";
  }
}

}  // namespace keel::kernel
