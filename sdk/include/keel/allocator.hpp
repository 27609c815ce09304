// Writes an allocator as a C++ class. allocator.h has the rules.
//
//   struct First {
//     static keel::Result<First> create(keel::Host);
//     keel::Status allocate(const keel::Allocation& allocation, std::span<std::uint32_t> owners);
//     static constexpr bool wants_previous_owners = true;   // optional
//   };
//   const keel_plugin* keel_plugin_entry() {
//     return keel::allocator_plugin<First>({.name = "first", .version = "1.0", .summary = "..."});
//   }
#pragma once

#include <keel/allocator.h>

#include <cstdint>
#include <keel/plugin.hpp>
#include <span>
#include <string_view>

namespace keel {

struct Allocation {
  std::string_view group;
  std::string_view topic;
  std::span<const keel_queue> queues;
  std::span<const keel_bytes> members;
  /// Empty unless the allocator wants them.
  std::span<const std::uint32_t> previous_owners = {};
};

namespace detail {
template <typename A>
concept wants_previous_owners = A::wants_previous_owners;
}  // namespace detail

template <typename A>
KEEL_HIDDEN const keel_plugin* allocator_plugin(const About& about) {
  static const keel_allocator table{
      .struct_size = sizeof(keel_allocator),
      .create =
          [](const keel_host* host, keel_error* error) {
            return detail::at_the_edge<void*>(
                error, [&] { return detail::to_heap<A>(A::create(Host{*host})); });
          },
      .allocate =
          [](void* self, const keel_allocation* given, std::uint32_t* owners, keel_error* error) {
            return detail::at_the_edge<int>(error, [&]() -> Result<int> {
              Allocation allocation{.group = to_view(given->group),
                                    .topic = to_view(given->topic),
                                    .queues = {given->queues, given->queue_count},
                                    .members = {given->members, given->member_count}};
              if constexpr (detail::wants_previous_owners<A>) {
                allocation.previous_owners = {given->previous_owners, given->queue_count};
              }
              const Status status =
                  static_cast<A*>(self)->allocate(allocation, {owners, given->queue_count});
              if (!status) return status.error();
              return 1;
            });
          },
      .destroy = [](void* self) { delete static_cast<A*>(self); },
      .wants_previous_owners = detail::wants_previous_owners<A> ? 1U : 0U};
  static const keel_plugin plugin = detail::describe(KEEL_PLUGIN_ALLOCATOR, about, &table, nullptr);
  return &plugin;
}

}  // namespace keel
