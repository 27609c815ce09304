// Reads the settings of topics and consumer groups as operators type them. The error of a `parse_`
// function is a sentence that says what to write instead, and does not name the setting.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <optional>
#include <string>

namespace keel::admin {

/// The words that a setting takes, joined by '|'.
inline constexpr const char* access_words = "read_write|read|write|none";
inline constexpr const char* message_type_words =
    "mixed|normal|fifo|delay|transaction|priority|lite";
inline constexpr const char* start_words = "rocketmq|first|last";
inline constexpr const char* lite_model_words = "shared|exclusive|wildcard";

inline constexpr std::int32_t most_retries = 1'000'000'000;

/// Gives `typed` if it is one of `words`.
Result<std::string> parse_word(const std::string& typed, const char* words);

/// The same for a setting that may be unset. Its error starts with `setting`.
Status check_word(const char* setting, const std::optional<std::string>& typed, const char* words);

/// Gives the bits of `permission`.
Result<std::int32_t> parse_access(const std::string& typed);

/// Each gives a value for RetentionChange, which is empty for "default".
Result<std::string> parse_retention_time(const std::string& typed);
Result<std::string> parse_retention_size(const std::string& typed);

}  // namespace keel::admin
