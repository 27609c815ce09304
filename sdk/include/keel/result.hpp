// How Keel reports failure: a value or an Error. Exceptions are for bugs and lack of memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace keel {

/// Why something failed, in enough detail for a transport to choose its protocol's code.
enum class Cause : std::uint8_t {
  internal,
  invalid_argument,
  invalid_message,
  invalid_filter,
  not_found,
  no_such_topic,
  no_such_group,
  no_subscription,
  stale_subscription,
  too_late,
  forbidden,
  unsupported,
  limit_reached,
  unavailable,
  no_space,
  io,
  damaged,
  /// A change is stored, but its replicas did not confirm it in time, so a failover can undo it.
  unconfirmed,
  // These three refuse a consumer of lite topics: its group is an ordinary one, or is bound to
  // another topic, or allows a member fewer subscriptions.
  not_a_lite_group,
  other_parent_topic,
  over_lite_quota,
  /// The client should slow down, and then ask again.
  busy,
};

/// `message` is for a person: what failed, the cause with real values, and the fix.
struct Error {
  Cause cause = Cause::internal;
  std::string message;
};

/// A value or an Error. Taking the one that it does not hold throws.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  bool ok() const { return state_.index() == 0; }
  explicit operator bool() const { return ok(); }

  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &std::get<0>(state_); }
  const T* operator->() const { return &std::get<0>(state_); }

  const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

/// Success (`{}`) or an Error.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Error error) : error_(std::move(error)) {}

  bool ok() const { return !error_.has_value(); }
  explicit operator bool() const { return ok(); }

  const Error& error() const { return error_.value(); }

 private:
  std::optional<Error> error_;
};

}  // namespace keel
