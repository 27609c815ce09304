// For the suites, in which an exception fails the test.
#pragma once

#include <keel/plugin.h>

#include <cstring>
#include <keel/result.hpp>
#include <stdexcept>
#include <string>
#include <utility>

namespace keel::conformance {

template <typename T>
T value_of(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

inline void require(const Status& status) {
  if (!status) throw std::runtime_error(status.error().message);
}

/// Calls the entry of a C table that is called `name`.
template <typename Function, typename... Arguments>
auto call_entry(const char* name, Function entry, Arguments... arguments) {
  const auto escaped = [&](const std::string& what) {
    return std::runtime_error(std::string{name} + " threw " + what +
                              ", but no exception may cross a C table");
  };
  try {
    return entry(arguments...);
  } catch (const std::exception& exception) {
    throw escaped('"' + std::string{exception.what()} + '"');
  } catch (...) {
    throw escaped("something");
  }
}

/// Throws if the entry called `name` has failed and given none.
inline std::string reason_of(const char* name, const keel_error& error) {
  if (error.text[0] == '\0')
    throw std::runtime_error(std::string{name} + " failed, and gave no reason in its error");
  return {error.text, strnlen(error.text, sizeof error.text)};
}

}  // namespace keel::conformance
