#pragma once

#include "http/api/operation.hpp"

namespace keel::http {

/// The operations' description, in OpenAPI 3.0.
Json describe_operations(std::span<const Operation> operations);

}  // namespace keel::http
