// Lays JSON out for people.
#pragma once

#include "admin/json.hpp"

namespace keel::cli {

/// Formats a value on one line. An empty value is "-".
std::string cell_of(const admin::Json& value);

/// An array of objects is a table. An object is a line for each plain member, then a table for each
/// member that is one.
void print_tables(const admin::Json& report);

}  // namespace keel::cli
