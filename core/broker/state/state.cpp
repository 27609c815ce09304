#include "broker/state/state.hpp"

#include "broker/state/errors.hpp"

namespace keel::broker {

Status State::apply(std::string_view changes) {
  ByteReader in{changes};
  while (!in.at_end()) {
    const Change change = Change::read(in);
    const auto apply_to_its_table = [&](auto&... table) {
      return ((table.number == change.table && table.apply(change)) || ...);
    };
    if (!in.ok() || !std::apply(apply_to_its_table, tables(*this))) {
      return fail(Cause::damaged,
                  "the log holds a change to table {} that this version cannot read. Open the "
                  "store with the version of Keel that wrote it, or a later one. If a replica "
                  "wrote it through [storage.encrypted], add that table here too.",
                  change.table);
    }
  }
  return {};
}

// A B-tree's nodes are at least half full, and a topic is also in the routes and the counters.
std::size_t State::lease_bytes() const { return 192 * leases.size(); }

std::size_t State::bytes() const {
  return lease_bytes() + pop_filters.index().total + (80 * (redriven.size() + discarded.size())) +
         (1'024 * topics.size()) + (512 * groups.size()) + (256 * request_modes.size()) +
         (128 * (locks.size() + half_messages.size())) +
         (80 * (offsets.size() + expired_unread.size() + resets.size() + subscriptions.size())) +
         (256 * (known_readers.size() + member_redirects.size() + histories.size())) +
         past_filters.index().bytes + accounts.index().total + (64 * timers.size()) +
         (48 * (queue_ends.size() + queue_starts.size())) + lite_subscriptions.index().bytes +
         plugin_rows.index().total + (256 * archived_objects.size()) +
         (128 * (archived_topics.size() + archive_prefixes.size())) +
         (bytes_per_lite_row * (lite_topics.size() + lite_places.size()));
}

bool State::write_snapshot(Cursor& cursor, std::string& out, std::size_t enough) const {
  const auto finish = [&](const auto& table) {
    if (table.number < cursor.table) return true;
    cursor.table = table.number;
    return table.write_snapshot(cursor.key, out, enough);
  };
  return std::apply([&](const auto&... table) { return (finish(table) && ...); }, tables(*this));
}

}  // namespace keel::broker
