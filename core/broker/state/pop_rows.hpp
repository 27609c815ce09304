// The rows that record which filters a consumer group pops with.
#pragma once

#include <keel/services/membership.hpp>

#include "broker/state/rows.hpp"
#include "broker/state/table.hpp"

namespace keel::broker {

/// For one consumer group on one topic. Each has a bit in `Verdicts`.
inline constexpr int max_pop_filters = 16;

struct PopFilterKey {
  /// For the whole topic.
  GroupQueue reader = {};
  std::uint8_t slot = 0;

  auto operator<=>(const PopFilterKey&) const = default;
  static auto fields(auto& k) { return std::tie(k.reader, k.slot); }
};

struct PopFilter {
  /// Higher for each new filter, so that none inherits the verdicts of its slot's last holder.
  std::uint32_t serial = 0;
  FilterExpression expression = {};

  // These are not stored, so using a filter writes nothing. Reach them through a std::atomic_ref.
  mutable TimeMs last_used = 0;
  /// Leaves out heartbeats, which do not show that the group still pops.
  mutable TimeMs last_popped = 0;
  /// Its latest pop asked for no order.
  mutable bool is_unordered = false;

  static auto fields(auto& f) { return std::tie(f.serial, f.expression.kind, f.expression.text); }
};

/// Adds up the memory that the filters' rows take.
struct PopFilterBytes {
  void add(const PopFilterKey& /*key*/, const PopFilter& row) { total += bytes_of(row); }
  void remove(const PopFilterKey& /*key*/, const PopFilter& row) { total -= bytes_of(row); }
  void replace(const PopFilterKey& /*key*/, const PopFilter& before, const PopFilter& after) {
    total += bytes_of(after) - bytes_of(before);
  }
  static std::size_t bytes_of(const PopFilter& row) { return 160 + row.expression.text.size(); }

  std::size_t total = 0;
};

}  // namespace keel::broker
