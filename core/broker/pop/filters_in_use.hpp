#pragma once

#include <array>
#include <bit>
#include <vector>

#include "broker/state/state.hpp"

namespace keel::broker {

/// `reader` is for the whole topic.
inline auto pop_filters_of(const State& state, GroupQueue reader) {
  return state.pop_filters.between({reader, 0}, {reader, max_pop_filters});
}

/// Whether a pop may have a message, as far as the verdicts on it say.
enum class Standing : std::uint8_t {
  selected,
  /// The pop's filter has yet to see it.
  unjudged,
  /// The pop's filter has refused it, and another may want it.
  kept,
  /// It is in the retry topic, and came from another topic than the pop's.
  foreign,
  /// Every filter in use has refused it.
  unwanted,
};

/// The filters that a consumer group uses on one topic, as one pop sees them.
struct FiltersInUse {
  /// The consumer group and the whole topic.
  GroupQueue reader = {};
  /// The pop's own too, in the order of their slots. The tag expression "*" selects every message.
  std::vector<FilterExpression> expressions = {};
  /// By slot. Zero is a free one.
  std::array<std::uint32_t, max_pop_filters> serials = {};
  std::uint32_t newest = 0;
  std::uint16_t all_bits = 0;
  std::uint8_t own_slot = 0;
  bool own_selects_all = false;

  /// For a pop that takes every message, whatever filters its group has.
  static FiltersInUse none(GroupQueue reader) {
    return {.reader = reader,
            .expressions = {{FilterKind::tag, "*"}},
            .newest = std::numeric_limits<std::uint32_t>::max(),
            .all_bits = bit(0),
            .own_selects_all = true};
  }

  static std::uint16_t bit(int slot) { return static_cast<std::uint16_t>(1U << slot); }

  const FilterExpression& own() const {
    return expressions.at(std::popcount<std::uint16_t>(all_bits & (bit(own_slot) - 1)));
  }

  bool has_others() const { return expressions.size() > 1; }

  /// Leaves out the verdicts of filters that have gone.
  Verdicts current(Verdicts stored) const {
    std::uint16_t valid = all_bits;
    for (int slot = 0; stored.newest_filter < newest && slot < max_pop_filters; ++slot) {
      if (serials.at(slot) > stored.newest_filter) valid ^= bit(slot);
    }
    stored.newest_filter = newest;
    stored.selected &= valid;
    stored.refused &= valid;
    return stored;
  }

  /// Those of a message that this pop has selected.
  Verdicts of_selected(std::uint32_t origin) const {
    if (own_selects_all) return {.origin = origin};
    return {.newest_filter = newest, .selected = bit(own_slot), .origin = origin};
  }

  /// `origin` is what the verdicts on this pop's messages have in that field.
  Standing standing(const Verdicts& stored, std::uint32_t origin) const {
    if (stored.origin != origin) return Standing::foreign;
    if (own_selects_all) return Standing::selected;
    const Verdicts verdicts = current(stored);
    if ((verdicts.selected & bit(own_slot)) != 0) return Standing::selected;
    if ((verdicts.refused & bit(own_slot)) == 0) return Standing::unjudged;
    return verdicts.refused == all_bits ? Standing::unwanted : Standing::kept;
  }

  /// False once another filter has come into use.
  bool is_complete(const State& state) const {
    const auto rows = pop_filters_of(state, reader);
    return std::none_of(rows.begin(), rows.end(),
                        [&](const auto& row) { return row.second.serial > newest; });
  }
};

}  // namespace keel::broker
