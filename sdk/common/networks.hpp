#pragma once

#include <arpa/inet.h>

#include <algorithm>
#include <keel/message.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/text.hpp"

namespace keel {

/// A range of IP addresses.
class Network {
 public:
  /// "10.1.2.3", "10.0.0.0/8" or "fd00::/64".
  static std::optional<Network> parse(std::string_view text);

  bool contains(const IpEndpoint& endpoint) const;
  /// The address as it was written.
  const IpEndpoint& base() const { return base_; }

 private:
  IpEndpoint base_;
  std::size_t prefix_bits_ = 0;
};

inline std::optional<Network> Network::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::string address{text.substr(0, slash)};
  Network network;
  network.base_.is_v6 = address.find(':') != std::string::npos;
  const int family = network.base_.is_v6 ? AF_INET6 : AF_INET;
  const std::size_t all_bits = 8 * network.base_.ip_bytes().size();
  const std::optional<std::size_t> bits = slash == std::string_view::npos
                                              ? all_bits
                                              : parse_number<std::size_t>(text.substr(slash + 1));
  if (inet_pton(family, address.c_str(), network.base_.ip.data()) != 1 || !bits ||
      *bits > all_bits) {
    return std::nullopt;
  }
  network.prefix_bits_ = *bits;
  return network;
}

inline bool Network::contains(const IpEndpoint& endpoint) const {
  if (endpoint.is_v6 != base_.is_v6) return false;
  for (std::size_t bit = 0; bit < prefix_bits_; ++bit) {
    if (((endpoint.ip[bit / 8] ^ base_.ip[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

/// An empty list stands for anywhere.
inline bool covers_address(std::span<const std::string> networks, const IpEndpoint& from) {
  return networks.empty() || std::ranges::any_of(networks, [&](const std::string& text) {
           const std::optional<Network> network = Network::parse(text);
           return network && network->contains(from);
         });
}

}  // namespace keel
