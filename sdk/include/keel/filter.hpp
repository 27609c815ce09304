// Writes a filter as a C++ class. filter.h has the rules.
//
//   struct Urgent {
//     static keel::Result<Urgent> compile(keel::Host, std::string_view expression);
//     keel::Result<bool> matches(const keel::Candidate& message);   // or plain bool
//     std::span<const keel_bytes> tags() const;                     // optional
//     std::size_t memory_bytes() const;                             // optional
//     static constexpr bool has_bounded_cost = true;                // optional
//   };
//   const keel_plugin* keel_plugin_entry() {
//     return keel::filter_plugin<Urgent>({.name = "urgent", .version = "1.0", .summary = "..."});
//   }
#pragma once

#include <keel/filter.h>

#include <keel/plugin.hpp>
#include <optional>
#include <string_view>

namespace keel {

/// The message being matched. It, and all that it returns, is valid during that one call.
class Candidate {
 public:
  explicit Candidate(const keel_message& message) : message_(&message) {}

  std::string_view topic() const { return to_view(message_->topic); }
  std::string_view tag() const { return to_view(message_->tag); }
  std::string_view keys() const { return to_view(message_->keys); }

  std::string_view group() const { return to_view(message_->group); }
  std::int32_t queue_id() const { return message_->queue_id; }
  QueueOffset offset() const { return message_->offset; }
  std::int32_t attempt() const { return message_->attempt; }
  TimeMs born_ms() const { return message_->born_ms; }
  TimeMs stored_ms() const { return message_->stored_ms; }

  std::vector<Property> properties() const { return detail::list_properties(*message_); }

  std::optional<std::string_view> property(std::string_view name) const {
    keel_bytes value{};
    if (message_->property(message_->self, to_bytes(name), &value) == 0) return std::nullopt;
    return to_view(value);
  }

  /// Decompressed; nothing if that fails.
  std::optional<std::string_view> body() const {
    keel_bytes body{};
    if (message_->body(message_->self, &body) == 0) return std::nullopt;
    return to_view(body);
  }

 private:
  const keel_message* message_;
};

namespace detail {

template <typename F>
KEEL_HIDDEN constexpr decltype(keel_filter::memory_bytes) memory_bytes_of() {
  if constexpr (requires(const F& filter) { filter.memory_bytes(); }) {
    return [](void* self) noexcept { return static_cast<const F*>(self)->memory_bytes(); };
  }
  return nullptr;
}

}  // namespace detail

template <typename F>
KEEL_HIDDEN const keel_plugin* filter_plugin(const About& about) {
  static const keel_filter table{
      .struct_size = sizeof(keel_filter),
      .create =
          [](const keel_host* host, keel_bytes expression, keel_error* error) {
            return detail::at_the_edge<void*>(error, [&] {
              return detail::to_heap<F>(F::compile(Host{*host}, to_view(expression)));
            });
          },
      .match =
          [](void* self, const keel_message* message, keel_error* error) {
            return detail::at_the_edge<keel_verdict>(error, [&]() -> Result<keel_verdict> {
              const Result<bool> matched = static_cast<F*>(self)->matches(Candidate{*message});
              if (!matched) return matched.error();
              return *matched ? KEEL_VERDICT_DELIVER : KEEL_VERDICT_SKIP;
            });
          },
      .destroy = [](void* self) { delete static_cast<F*>(self); },
      .tags = []([[maybe_unused]] void* self,
                 [[maybe_unused]] const keel_bytes** tags) noexcept -> std::size_t {
        if constexpr (requires(const F& filter) { filter.tags(); }) {
          const std::span<const keel_bytes> wanted = static_cast<const F*>(self)->tags();
          *tags = wanted.data();
          return wanted.size();
        } else {
          return 0;
        }
      },
      .memory_bytes = detail::memory_bytes_of<F>(),
      .has_bounded_cost = detail::declares_bounded_cost<F> ? 1U : 0U};
  static const keel_plugin plugin = detail::describe(KEEL_PLUGIN_FILTER, about, &table, nullptr);
  return &plugin;
}

}  // namespace keel
