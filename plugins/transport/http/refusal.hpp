#pragma once

#include <keel/result.hpp>

#include "http/exchange.hpp"

namespace keel::http {

/// The error as JSON. Unless a status is given, it follows from the error's cause.
Response refusal(const Error& error, unsigned status = 0);

}  // namespace keel::http
