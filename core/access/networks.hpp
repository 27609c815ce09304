#pragma once

#include <array>
#include <keel/message.hpp>
#include <optional>
#include <string_view>

namespace keel::access {

/// A range of IP addresses.
class Network {
 public:
  /// "10.1.2.3", "10.0.0.0/8" or "fd00::/64".
  static std::optional<Network> parse(std::string_view text);

  bool contains(const IpEndpoint& endpoint) const;

 private:
  IpEndpoint base_;
  std::size_t prefix_bits_ = 0;
};

}  // namespace keel::access
