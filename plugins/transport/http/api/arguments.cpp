#include "http/api/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.hpp"

namespace keel::http {
namespace {

using admin::Json;

Result<Json> parse_posted(const std::string& body) {
  // A property of one of the "messages" lies deepest.
  bool is_flat = true;
  const auto shallow = [&](int depth, Json::parse_event_t, const Json&) {
    return is_flat = is_flat && depth <= 4;
  };
  Json given = Json::parse(body, shallow, /*allow_exceptions=*/false);
  if (!is_flat) {
    return Error{Cause::invalid_argument,
                 "the body is nested too deeply. Give only the arguments."};
  }
  if (!given.is_object()) return Error{Cause::invalid_argument, "the body must be a JSON object."};
  return given;
}

/// A form sends its empty fields too, so they count as not given.
Json query_json(const Request& request) {
  Json given = Json::object();
  for (const auto& [name, value] : request.query) {
    if (!value.empty()) given[name] = value;
  }
  return given;
}

std::optional<client::Start> read_start(std::string_view text) {
  // A count of seconds would otherwise mean January 1970, and so the first message.
  constexpr TimeMs earliest_ms = 1'000'000'000'000;
  constexpr TimeMs latest_ms = 9'999'999'999'999;
  if (text == "first") return client::Start::first();
  if (text == "last") return client::Start::last();
  const TimeMs ms = parse_number<TimeMs>(text).value_or(0);
  if (ms < earliest_ms || ms > latest_ms) return std::nullopt;
  return client::Start::at(client::Time{client::Duration{ms}});
}

/// Null if the parameter does not take this text.
Json read_scalar(const Parameter& parameter, const std::string& text) {
  switch (parameter.kind) {
    case Parameter::Kind::choice:
      return std::ranges::count(split_words(parameter.words), text) > 0 ? Json(text) : Json{};
    case Parameter::Kind::start:
      return read_start(text) ? Json(text) : Json{};
    case Parameter::Kind::integer: {
      const std::int64_t number = parse_number<std::int64_t>(text).value_or(parameter.least - 1);
      return number >= parameter.least && number <= parameter.most ? Json(number) : Json{};
    }
    default:
      return text;
  }
}

bool is_array_for(const Parameter& parameter, const Json& value) {
  // The operation judges each object, so that it can say which one is wrong.
  return value.is_array() && std::ssize(value) >= parameter.least &&
         std::ssize(value) <= parameter.most &&
         (parameter.kind == Parameter::Kind::objects ||
          std::all_of(value.begin(), value.end(), [](const Json& one) { return one.is_string(); }));
}

/// Null if the parameter does not take this value.
Json read_value(const Parameter& parameter, const Json& value, bool is_from_query) {
  switch (parameter.kind) {
    case Parameter::Kind::flag:
      if (is_from_query && (value == "true" || value == "false")) return value == "true";
      return value.is_boolean() ? value : Json{};
    case Parameter::Kind::texts:
    case Parameter::Kind::objects:
      return is_array_for(parameter, value) ? value : Json{};
    default:
      if (value.is_number_integer()) return read_scalar(parameter, value.dump());
      return value.is_string() ? read_scalar(parameter, value.get<std::string>()) : Json{};
  }
}

std::string expected_value(const Parameter& parameter) {
  switch (parameter.kind) {
    case Parameter::Kind::choice:
      return fmt::format("one of {}", fmt::join(split_words(parameter.words), ", "));
    case Parameter::Kind::start:
      return R"("first", "last" or 13 digits of milliseconds since 1970)";
    case Parameter::Kind::integer:
      return fmt::format("a number from {} to {}", parameter.least, parameter.most);
    case Parameter::Kind::flag:
      return "true or false, without quotes";
    case Parameter::Kind::texts:
    case Parameter::Kind::objects:
      return fmt::format("an array of {} to {} {}", parameter.least, parameter.most,
                         parameter.kind == Parameter::Kind::texts ? "texts" : parameter.name);
    default:
      return "a text";
  }
}

Error unknown_argument(const Request& request, std::string_view name,
                       std::span<const Parameter> parameters) {
  std::string names;
  for (const Parameter& parameter : parameters) names.append(" ").append(parameter.name);
  return {Cause::invalid_argument,
          fmt::format("{} has no argument \"{:.64}\". It takes:{}.", request.path, name,
                      names.empty() ? " none" : names)};
}

}  // namespace

Result<Arguments> Arguments::of(const Request& request, std::span<const Parameter> parameters) {
  const bool is_from_query = request.method == "GET";
  const Result<Json> given = is_from_query ? query_json(request) : parse_posted(request.body);
  if (!given) return given.error();
  Arguments arguments;
  for (const auto& [key, value] : given->get_ref<const Json::object_t&>()) {
    const auto parameter = std::ranges::find(parameters, key, &Parameter::name);
    if (parameter == parameters.end()) return unknown_argument(request, key, parameters);
    if (value == "" && !parameter->may_be_empty) {
      return Error{Cause::invalid_argument,
                   fmt::format("\"{}\" is empty. Give it a value{}.", key,
                               parameter->is_required ? "" : ", or leave it out")};
    }
    Json read = read_value(*parameter, value, is_from_query);
    if (read.is_null()) {
      return Error{Cause::invalid_argument,
                   fmt::format("\"{}\" must be {}.", key, expected_value(*parameter))};
    }
    arguments.set(key, std::move(read));
  }
  for (const Parameter& parameter : parameters) {
    if (!parameter.is_required || arguments.has(parameter.name)) continue;
    return Error{Cause::invalid_argument,
                 fmt::format("{} needs the argument \"{}\", which is {}.", request.path,
                             parameter.name, expected_value(parameter))};
  }
  return arguments;
}

void Arguments::set(std::string_view name, Json value) {
  values_.insert_or_assign(std::string{name}, std::move(value));
}

const Json& Arguments::json(std::string_view name) const {
  static const Json none;
  const auto found = values_.find(name);
  return found == values_.end() ? none : found->second;
}

const std::string& Arguments::text(std::string_view name) const {
  static const std::string none;
  return has(name) ? json(name).get_ref<const std::string&>() : none;
}

std::vector<std::string> Arguments::texts(std::string_view name) const {
  return find<std::vector<std::string>>(name).value_or(std::vector<std::string>{});
}

client::Start Arguments::start(std::string_view name) const {
  return read_start(text(name)).value_or(client::Start::first());
}

std::optional<std::string_view> Arguments::name(std::string_view parameter) const {
  const std::string& given = text(parameter);
  return given.empty() ? std::nullopt : std::optional<std::string_view>{given};
}

std::vector<std::string_view> split_words(std::string_view words) {
  std::vector<std::string_view> parts;
  while (!words.empty()) parts.push_back(take_until(words, '|'));
  return parts;
}

}  // namespace keel::http
