#pragma once

#include <keel/result.hpp>
#include <string>

namespace keel::rpc {

/// Both as PEM text.
struct Certificate {
  std::string chain;
  std::string key;
};

/// Also checks that the two belong together.
Result<Certificate> load_certificate(const std::string& chain_path, const std::string& key_path);

/// It encrypts, but proves nothing: enough for the clients, which do not verify by default.
Result<Certificate> self_signed_certificate();

}  // namespace keel::rpc
