#include "http/api/table.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

namespace keel::http {
namespace {

using admin::Json;

std::string_view sort_member(const Arguments& given) {
  const std::string_view sort = given.text("sort");
  return sort.substr(sort.starts_with('-') ? 1 : 0);
}

/// Null if the row does not have it.
const Json* value_in(const Json& row, std::string_view name) {
  for (const auto& [key, value] : row.get_ref<const Json::object_t&>()) {
    if (key == name) return value.is_null() ? nullptr : &value;
  }
  return nullptr;
}

bool has_text(const Json& value, std::string_view lower_case) {
  // This visits the items of an array, and any other value itself.
  return std::any_of(value.begin(), value.end(), [&](const Json& item) {
    return item.is_string() && !std::ranges::search(item.get_ref<const std::string&>(), lower_case,
                                                    {}, absl::ascii_tolower)
                                    .empty();
  });
}

bool row_matches(const Json& row, const Shape& shape, std::string_view lower_case) {
  return std::ranges::any_of(shape.fields, [&](const Field& field) {
    if (field.type.kind != Type::Kind::text || !field.type.is_searched) return false;
    const Json* const value = value_in(row, field.name);
    return value != nullptr && has_text(*value, lower_case);
  });
}

struct SortedRow {
  Json* row;
  const Json* key;
};

/// Rows without the member go last in both directions, and ties stay in the order of the list.
bool sorts_before(const SortedRow& a, const SortedRow& b, bool is_descending) {
  if ((a.key == nullptr) != (b.key == nullptr)) return b.key == nullptr;
  if (a.key == nullptr || *a.key == *b.key) return a.row < b.row;
  return is_descending ? *b.key < *a.key : *a.key < *b.key;
}

}  // namespace

Status check_table_arguments(const Shape& row, const Arguments& given) {
  std::vector<std::string_view> names;
  for (const Field& field : row.fields) {
    if (field.type.kind != Type::Kind::object) names.push_back(field.name);
  }
  if (!given.has("sort") || std::ranges::count(names, sort_member(given)) > 0) return {};
  return Error{Cause::invalid_argument,
               fmt::format("\"sort\" must be one of {}, with a - in front to sort descending.",
                           fmt::join(names, ", "))};
}

std::size_t cut_to_page(Json& rows, const Shape& row, const Arguments& given) {
  const std::string filter = absl::AsciiStrToLower(given.text("filter"));
  const std::string_view member = sort_member(given);
  std::vector<SortedRow> passing;
  for (Json& one : rows) {
    if (filter.empty() || row_matches(one, row, filter))
      passing.push_back({&one, value_in(one, member)});
  }
  if (!member.empty()) {
    const bool is_descending = given.text("sort").starts_with('-');
    std::ranges::sort(passing, [&](const SortedRow& a, const SortedRow& b) {
      return sorts_before(a, b, is_descending);
    });
  }
  const std::size_t first = given.find<std::size_t>("offset").value_or(0);
  const std::size_t end =
      std::min(passing.size(), first + given.find<std::size_t>("count").value_or(passing.size()));
  Json page = Json::array();
  for (std::size_t i = first; i < end; ++i) page.push_back(std::move(*passing[i].row));
  rows = std::move(page);
  return passing.size();
}

}  // namespace keel::http
