#include "cli/framework/tables.hpp"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "cli/framework/terminal.hpp"
#include "kernel/text.hpp"

namespace keel::cli {
namespace {

using admin::Json;
using Row = std::vector<std::string>;

/// fmt pads by a terminal's columns, so its padding tells how many the text takes.
std::size_t columns_of(const std::string& cell) {
  return 2 * cell.size() - fmt::formatted_size("{:<{}}", cell, cell.size());
}

void print_rows(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], columns_of(row[i]));
  }
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      line += fmt::format("{:<{}}  ", row[i], widths[i]);
    print_line(line + row.back());
  }
}

void print_table(const Json& objects) {
  Row keys;
  for (const Json& object : objects) {
    for (const auto& member : object.items()) {
      if (std::ranges::find(keys, member.key()) == keys.end()) keys.push_back(member.key());
    }
  }
  std::vector<Row> rows(1);
  for (const std::string& key : keys) rows.front().push_back(absl::AsciiStrToUpper(key));
  for (const Json& object : objects) {
    Row& row = rows.emplace_back();
    for (const std::string& key : keys) row.push_back(cell_of(object.value(key, Json{})));
  }
  print_rows(rows);
}

bool is_table(const Json& value) {
  return value.is_array() && !value.empty() && value[0].is_object();
}

}  // namespace

std::string cell_of(const Json& value) {
  if (value.empty() || value == "") return "-";
  if (value.is_string()) return kernel::escape_controls(value.get<std::string>());
  if (value.is_primitive()) return value.dump();
  Row parts;
  for (const auto& part : value.items()) {
    parts.push_back((value.is_object() ? cell_of(part.key()) + "=" : "") + cell_of(part.value()));
  }
  return kernel::join(parts, ",");
}

void print_tables(const Json& report) {
  if (report.empty()) return;
  if (is_table(report)) return print_table(report);
  std::vector<Row> lines;
  for (const auto& member : report.items()) {
    if (!is_table(member.value())) lines.push_back({member.key(), cell_of(member.value())});
  }
  print_rows(lines);
  for (const auto& member : report.items()) {
    if (!is_table(member.value())) continue;
    print_line("");
    print_line(member.key() + ":");
    print_table(member.value());
  }
}

}  // namespace keel::cli
