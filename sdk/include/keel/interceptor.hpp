// Writes an interceptor as a C++ class. interceptor.h has the rules.
//
//   struct Stamp {
//     static keel::Result<Stamp> create(keel::Host);
//     keel::Status intercept(const keel::Send& send);
//     static constexpr bool has_bounded_cost = true;   // optional
//   };
//   const keel_plugin* keel_plugin_entry() {
//     return keel::interceptor_plugin<Stamp>({.name = "stamp", .version = "1.0", .summary =
//     "..."});
//   }
#pragma once

#include <keel/interceptor.h>

#include <keel/plugin.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

/// What `intercept` returns if it does not accept. Any other error counts as its own failure.
inline Error refuse_send(std::string reason) { return {Cause::invalid_message, std::move(reason)}; }
inline Error slow_down(std::string reason) { return {Cause::busy, std::move(reason)}; }

/// The message being sent. It, and all that it returns, is valid during that one call.
class Send {
 public:
  explicit Send(const keel_send& send) : send_(&send) {}

  std::string_view topic() const { return to_view(send_->topic); }
  std::string_view user() const { return to_view(send_->user); }
  std::string_view address() const { return to_view(send_->address(send_->self)); }
  std::size_t size() const { return send_->size; }
  std::uint32_t batch_index() const { return send_->batch_index; }

  std::vector<Property> properties() const { return detail::list_properties(*send_); }

  std::optional<std::string_view> property(std::string_view name) const {
    keel_bytes value{};
    if (send_->property(send_->self, to_bytes(name), &value) == 0) return std::nullopt;
    return to_view(value);
  }

  /// Decompressed; nothing if that fails.
  std::optional<std::string_view> body() const {
    keel_bytes body{};
    if (send_->body(send_->self, &body) == 0) return std::nullopt;
    return to_view(body);
  }

  Status set_property(std::string_view name, std::string_view value) const {
    if (send_->set_property(send_->self, to_bytes(name), to_bytes(value)) != 0) return {};
    return Error{Cause::invalid_argument,
                 "the property \"" + std::string{name} + "\" cannot be set so"};
  }

 private:
  const keel_send* send_;
};

template <typename I>
KEEL_HIDDEN const keel_plugin* interceptor_plugin(const About& about) {
  static const keel_interceptor table{
      .struct_size = sizeof(keel_interceptor),
      .create =
          [](const keel_host* host, keel_error* error) {
            return detail::at_the_edge<void*>(
                error, [&] { return detail::to_heap<I>(I::create(Host{*host})); });
          },
      .intercept =
          [](void* self, const keel_send* send, keel_error* error) {
            return detail::at_the_edge<keel_admission>(error, [&]() -> Result<keel_admission> {
              const Status outcome = static_cast<I*>(self)->intercept(Send{*send});
              if (outcome) return KEEL_ADMISSION_ACCEPT;
              detail::report(outcome.error().message, error);
              if (outcome.error().cause == Cause::busy) return KEEL_ADMISSION_SLOW_DOWN;
              return outcome.error().cause == Cause::invalid_message ? KEEL_ADMISSION_REFUSE
                                                                     : KEEL_ADMISSION_FAILED;
            });
          },
      .destroy = [](void* self) { delete static_cast<I*>(self); },
      .has_bounded_cost = detail::declares_bounded_cost<I> ? 1U : 0U};
  static const keel_plugin plugin =
      detail::describe(KEEL_PLUGIN_INTERCEPTOR, about, &table, nullptr);
  return &plugin;
}

}  // namespace keel
