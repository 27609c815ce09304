#pragma once

#include <string>

#include "s3/client.hpp"
#include "s3/options.hpp"

namespace keel::archive {

/// The cause of a failed request and its fix, as sentences that hold no credential.
std::string explain_failure(const S3Answer& answer, const S3Options& options);

}  // namespace keel::archive
