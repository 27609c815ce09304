#include "broker/catalog/row_keeper.hpp"

#include "broker/state/errors.hpp"

namespace keel::broker {

Status RowKeeper::put(std::string_view table, const Row& row) {
  if (std::max(table.size(), row.key.size()) > max_row_key_bytes ||
      row.value.size() > max_row_value_bytes) {
    return fail(Cause::invalid_argument,
                "a row's table and key may have {} bytes each, and its value {}. Store less.",
                max_row_key_bytes, max_row_value_bytes);
  }
  return log_.write([&](Writer& writer) -> Status {
    const auto& rows = writer.state().plugin_rows;
    const NamePair key{std::string{table}, row.key};
    if (row.value.empty()) {
      if (rows.find(key) != nullptr) writer.erase(rows, key);
      return {};
    }
    if (Status room = writer.check_memory("store a transport's row"); !room) return room;
    writer.put(rows, key, row.value);
    return {};
  });
}

std::vector<Row> RowKeeper::list(std::string_view table, std::string_view first,
                                 std::size_t count) const {
  constexpr std::size_t max_listed = 1'024;
  std::vector<Row> rows;
  const auto state = log_.read();
  const std::string name{table};
  for (const auto& [key, value] :
       state->plugin_rows.between({name, std::string{first}}, {name + '\0', ""})) {
    if (rows.size() == std::min(count, max_listed)) break;
    rows.push_back({key.second, value});
  }
  return rows;
}

}  // namespace keel::broker
