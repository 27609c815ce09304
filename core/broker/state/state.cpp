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
                  "store with the version of Keel that wrote it, or a later one.",
                  change.table);
    }
  }
  return {};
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
