#include "cli/framework/grammar.hpp"

#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>

#include "client/session.hpp"
#include "kernel/text.hpp"
#include "kernel/units.hpp"

namespace keel::cli {

Error misuse(std::string message) { return {Cause::invalid_argument, std::move(message)}; }

Setter each_text(std::vector<std::string>& target) {
  return [&target](const std::string& typed) {
    target.push_back(typed);
    return Status{};
  };
}

Setter flag(bool& target) { return parsed(target, parse_boolean); }

Option choice(std::string names, const std::string& choices, std::string help, Setter set) {
  const auto checked = [known = kernel::split(choices, '|'),
                        set = std::move(set)](const std::string& typed) {
    if (std::ranges::find(known, typed) != known.end()) return set(typed);
    return Status{misuse(kernel::suggest(typed, known))};
  };
  return {std::move(names), choices, std::move(help), checked};
}

Result<std::int64_t> parse_number(const std::string& text, std::int64_t least, std::int64_t most) {
  const auto value = remoting::parse_scalar<std::int64_t>(text);
  if (value && *value >= least && *value <= most) return *value;
  return misuse(fmt::format("Write a whole number from {} to {}.", least, most));
}

Result<std::string> parse_text(const std::string& text) {
  return text.empty() ? Result<std::string>{misuse("Give a value, or leave it out.")} : text;
}

Result<bool> parse_boolean(const std::string& text) {
  if (text == "true" || text == "false") return text == "true";
  return misuse("Write true or false.");
}

Result<client::Duration> parse_duration(const std::string& text) {
  const Result<std::int64_t> ms = parse_quantity(text, duration_units);
  if (!ms) return ms.error();
  return client::Duration{*ms};
}

Result<client::Start> parse_start(const std::string& text) {
  using client::Start;
  if (text == "first") return Start::first();
  if (text == "last") return Start::last();
  // To a broker, a time before 1970 can mean "the end".
  const auto at = [](std::int64_t ms) {
    return Start::at(client::Time{client::Duration{std::max<std::int64_t>(ms, 0)}});
  };
  constexpr std::size_t digits_of_milliseconds = 13;
  if (const auto ms = remoting::parse_scalar<std::int64_t>(text);
      ms && text.size() == digits_of_milliseconds) {
    return at(*ms);
  }
  if (const auto ago = parse_duration(text.substr(text.starts_with('-') ? 1 : 0))) {
    return at((client::wall_clock() - *ago).time_since_epoch().count());
  }
  std::string stamp = text;
  std::ranges::replace(stamp, ' ', 'T');
  for (const char* form :
       {"%E4Y-%m-%dT%H:%M:%E*S%Ez", "%E4Y-%m-%dT%H:%M:%E*S", "%E4Y-%m-%dT%H:%M", "%E4Y-%m-%d"}) {
    if (absl::Time time; absl::ParseTime(form, stamp, absl::LocalTimeZone(), &time, nullptr)) {
      return at(absl::ToUnixMillis(time));
    }
  }
  return misuse(
      "Write first, last, an age such as 10m, a time such as 2026-03-01T08:00:00Z, or milliseconds "
      "since 1970.");
}

}  // namespace keel::cli
