// Filters, sorts and pages the rows of a list.
#pragma once

#include <array>

#include "http/api/arguments.hpp"

namespace keel::http {

inline constexpr auto table_parameters = std::to_array<Parameter>({
    takes::text("filter",
                "Give only the rows that have this text in a text field, in any letter case."),
    takes::text("sort",
                "The field to sort by. Put `-` in front of it to sort in descending order."),
    takes::integer("offset", 0, INT32_MAX, "The number of rows to leave out at the start."),
    takes::integer("count", 1, 1'000, "The maximum number of rows to give. Default: all."),
});

/// Fails if the rows cannot be sorted as the arguments ask.
Status check_table_arguments(const Shape& row, const Arguments& given);

/// Leaves only the page that the arguments ask for, and returns how many rows pass the filter.
std::size_t cut_to_page(admin::Json& rows, const Shape& row, const Arguments& given);

}  // namespace keel::http
