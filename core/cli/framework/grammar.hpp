// Commands and their options as plain data. Parsing, help and completion all read this.
#pragma once

#include <cstdint>
#include <functional>
#include <keel/client/options.hpp>
#include <keel/result.hpp>
#include <optional>
#include <string>
#include <vector>

namespace keel::cli {

/// Takes one value as it was typed. Its error is a sentence that says what to write instead.
using Setter = std::function<Status(const std::string& text)>;

enum class Times : std::uint8_t { at_most_once, once, any };

struct Option {
  /// "-n,--nameserver", or for an argument a word with no dash.
  std::string names;
  /// As help shows it; empty for a flag. Completion knows TOPIC, GROUP and "either|or".
  std::string value;
  std::string help;
  Setter set;
  Times times = Times::at_most_once;

  bool is_argument() const { return !names.starts_with('-'); }
};

struct Command {
  std::string name;
  /// A command with no summary is hidden from help.
  std::string summary;
  std::string notes = {};
  std::vector<std::string> examples = {};
  std::vector<Option> options = {};
  /// Judges the options together, once all are set. A failure counts as misuse.
  std::function<Status()> check = {};
  /// It owns whatever the setters write to. A command has either this or subcommands.
  std::function<Status()> run = {};
  std::vector<Command> subcommands = {};
};

/// Sets `target` to what `parse` makes of the text.
template <typename Target, typename Parse>
Setter parsed(Target& target, Parse parse) {
  return [&target, parse](const std::string& text) -> Status {
    auto value = parse(text);
    if (!value) return value.error();
    target = *std::move(value);
    return {};
  };
}

/// An empty one is refused, because it is nearly always a script's unset variable.
Result<std::string> parse_text(const std::string& text);

template <typename Target>
Setter text(Target& target) {
  return parsed(target, parse_text);
}

Setter each_text(std::vector<std::string>& target);
Setter flag(bool& target);

Result<std::int64_t> parse_number(const std::string& text, std::int64_t least, std::int64_t most);

template <typename Number>
Setter number(Number& target, std::int64_t least, std::int64_t most) {
  return parsed(target, [=](const std::string& typed) -> Result<Number> {
    const Result<std::int64_t> value = parse_number(typed, least, most);
    return value ? Result<Number>{static_cast<Number>(*value)} : value.error();
  });
}

/// An option that takes one of `choices`, which are written "either|or".
Option choice(std::string names, const std::string& choices, std::string help, Setter set);

Result<bool> parse_boolean(const std::string& text);
/// "30s", "2h".
Result<client::Duration> parse_duration(const std::string& text);
/// "first", "last", a date and time, a duration before now, or milliseconds since 1970.
Result<client::Start> parse_start(const std::string& text);

Error misuse(std::string message);

}  // namespace keel::cli
