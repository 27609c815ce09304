// Calls an allocator through its C table, as a broker does.
#pragma once

#include <keel/allocator.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <keel/conformance/calls.hpp>
#include <keel/host.hpp>
#include <keel/result.hpp>
#include <memory>
#include <string>
#include <vector>

namespace keel::conformance {

/// For each queue, an index into the members.
using Owners = std::vector<std::uint32_t>;
inline constexpr std::uint32_t nobody = KEEL_NO_OWNER;

/// What there is to share, and among whom. Both lists must be sorted.
struct Group {
  std::vector<std::string> brokers;
  std::int32_t queues_per_broker;
  std::vector<std::string> members;
  std::string topic = "orders";
  /// For an allocator that wants them. If it is empty, no queue has had an owner.
  Owners previous_owners = {};
};

/// Ownership: it owns one instance of the allocator. The host must outlive it.
class AllocatorDriver {
 public:
  static Result<AllocatorDriver> create(const keel_plugin& plugin, Host host) {
    const auto& table = *static_cast<const keel_allocator*>(plugin.table);
    keel_error error{};
    void* const instance = call_entry("create", table.create, &host.table(), &error);
    if (instance == nullptr) return Error{Cause::invalid_argument, reason_of("create", error)};
    return AllocatorDriver{table, instance};
  }

  bool wants_previous_owners() const {
    return table_->struct_size > offsetof(keel_allocator, wants_previous_owners) &&
           table_->wants_previous_owners != 0;
  }

  /// A queue that the allocator forgets belongs to `nobody`.
  Result<Owners> allocate(const Group& group) const {
    std::vector<keel_queue> queues;
    for (const std::string& broker : group.brokers) {
      for (std::int32_t id = 0; id < group.queues_per_broker; ++id) {
        queues.push_back({to_bytes(broker), id});
      }
    }
    std::vector<keel_bytes> members(group.members.size());
    std::ranges::transform(group.members, members.begin(), to_bytes);
    Owners previous = group.previous_owners;
    if (previous.empty() && wants_previous_owners()) previous.assign(queues.size(), nobody);
    if (!previous.empty() && previous.size() != queues.size())
      throw std::invalid_argument("previous_owners must be empty, or have an entry for each queue");
    const keel_allocation allocation{
        .struct_size = sizeof(keel_allocation),
        .group = to_bytes("billing"),
        .topic = to_bytes(group.topic),
        .queues = queues.data(),
        .queue_count = queues.size(),
        .members = members.data(),
        .member_count = members.size(),
        .previous_owners = wants_previous_owners() ? previous.data() : nullptr};
    Owners owners(queues.size() + 1, nobody);
    keel_error error{};
    if (call_entry("allocate", table_->allocate, instance_.get(), &allocation, owners.data(),
                   &error) == 0) {
      return Error{Cause::internal, reason_of("allocate", error)};
    }
    if (owners.back() != nobody) throw std::runtime_error("allocate wrote past the end of owners");
    owners.pop_back();
    return owners;
  }

 private:
  AllocatorDriver(const keel_allocator& table, void* instance)
      : table_(&table), instance_(instance, table.destroy) {}

  const keel_allocator* table_;
  std::unique_ptr<void, void (*)(void*)> instance_;
};

}  // namespace keel::conformance
