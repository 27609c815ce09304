// Filters, sorts and pages the rows of a list.
#pragma once

#include <array>

#include "http/api/arguments.hpp"

namespace keel::http {

inline constexpr auto table_parameters = std::to_array<Parameter>({
    takes::text("filter", "Only the rows with this in one of their texts, in any letter case."),
    takes::text("sort", "The member to sort by. A - in front of it sorts descending."),
    takes::integer("offset", 0, INT32_MAX, "How many rows to leave out first."),
    takes::integer("count", 1, 1'000, "The most rows to give. Default: all."),
});

/// Fails if the rows cannot be sorted as the arguments ask.
Status check_table_arguments(const Shape& row, const Arguments& given);

/// Leaves only the page that the arguments ask for, and returns how many rows pass the filter.
std::size_t cut_to_page(admin::Json& rows, const Shape& row, const Arguments& given);

}  // namespace keel::http
