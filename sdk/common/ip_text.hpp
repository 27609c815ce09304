#pragma once

#include <arpa/inet.h>

#include <array>
#include <keel/message.hpp>
#include <string>

namespace keel {

inline std::string ip_text(const IpEndpoint& endpoint) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(endpoint.is_v6 ? AF_INET6 : AF_INET, endpoint.ip.data(), text.data(),
                   text.size());
}

}  // namespace keel
