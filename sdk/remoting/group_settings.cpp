#include "remoting/group_settings.hpp"

#include <fmt/core.h>

namespace keel::remoting {
namespace {

/// A member that is absent has RocketMQ's default. One that is malformed is left out of range, for
/// the broker to refuse.
template <typename T>
T number_or(JsonValue value, T fallback) {
  return value.is_null() ? fallback : value.as<T>().value_or(-1);
}

}  // namespace

Result<RetryPolicy> read_retry_policy(JsonValue json) {
  const std::string_view type = json["type"].is_null() ? "CUSTOMIZED" : json["type"].text();
  if (type == "EXPONENTIAL") {
    const JsonValue growth = json["exponentialRetryPolicy"];
    const auto multiplier = number_or<std::int32_t>(growth["multiplier"], 2);
    if (multiplier < 1) {
      return Error{Cause::invalid_argument, "a retry policy's multiplier must be 1 or more."};
    }
    return RetryPolicy{
        {number_or<TimeMs>(growth["initial"], 5'000), number_or<TimeMs>(growth["max"], 7'200'000)},
        multiplier};
  }
  if (type != "CUSTOMIZED") {
    return Error{
        Cause::invalid_argument,
        fmt::format(R"(retry policy "{:.64}" is unknown. Use CUSTOMIZED or EXPONENTIAL.)", type)};
  }
  const JsonValue list = json["customizedRetryPolicy"]["next"];
  RetryPolicy policy;
  for (const JsonValue delay : list.items())
    policy.delays_ms.push_back(number_or<TimeMs>(delay, -1));
  if (policy.delays_ms.empty() && !list.is_null()) {
    return Error{Cause::invalid_argument,
                 "the retry policy's list is empty, which keeps Java's consumers from starting. "
                 "Give it a delay."};
  }
  return policy;
}

void write_retry_policy(JsonWriter& json, const RetryPolicy& policy) {
  json.begin_object().member("type", policy.multiplier == 0 ? "CUSTOMIZED" : "EXPONENTIAL");
  if (policy.multiplier != 0) {
    json.key("exponentialRetryPolicy").begin_object().member("initial", policy.delays_ms.at(0));
    json.member("max", policy.delays_ms.at(1)).member("multiplier", policy.multiplier).end_object();
  } else if (!policy.delays_ms.empty()) {
    json.key("customizedRetryPolicy").begin_object().key("next").begin_array();
    for (const TimeMs delay : policy.delays_ms) json.value(delay);
    json.end_array().end_object();
  }
  json.end_object();
}

}  // namespace keel::remoting
