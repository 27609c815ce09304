// The two arguments that change a retention, of a topic or of a consumer group's dead letters.
#pragma once

#include <fmt/core.h>

#include "admin/own_retention.hpp"
#include "admin/setting_values.hpp"
#include "http/api/arguments.hpp"

namespace keel::http {

struct RetentionArguments {
  std::string_view time;
  std::string_view size;

  Parameter time_parameter() const {
    return takes::text(time,
                       "How long the messages are kept: a duration such as `365d`, or `forever`. "
                       "Give `default` to use the log's retention.");
  }
  Parameter size_parameter() const {
    return takes::text(size,
                       "The size limit for the messages on each broker group, such as `10GiB`. "
                       "Give `default` to remove the limit.");
  }

  bool is_in(const Arguments& given) const { return given.has(time) || given.has(size); }

  Result<admin::RetentionChange> read(const Arguments& given) const {
    admin::RetentionChange change;
    Status valid = read_one(given, time, admin::parse_retention_time, change.time);
    if (valid) valid = read_one(given, size, admin::parse_retention_size, change.size);
    if (!valid) return valid.error();
    return change;
  }

 private:
  static Status read_one(const Arguments& given, std::string_view name,
                         Result<std::string> (*parse)(const std::string&),
                         std::optional<std::string>& value) {
    if (!given.has(name)) return {};
    const Result<std::string> parsed = parse(given.text(name));
    if (!parsed) {
      return Error{Cause::invalid_argument,
                   fmt::format("\"{}\" cannot be read. {}", name, parsed.error().message)};
    }
    value = *parsed;
    return {};
  }
};

}  // namespace keel::http
