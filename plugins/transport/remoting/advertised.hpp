#pragma once

#include <keel/host.hpp>
#include <keel/message.hpp>
#include <keel/result.hpp>
#include <string>
#include <string_view>

namespace keel::remoting {

/// How clients reach this broker: as routes spell it, and as records hold it.
struct Advertised {
  std::string address;
  IpEndpoint endpoint;
};

/// `setting` is a host, host:port, or empty for the address on which the broker listens.
Result<Advertised> choose_advertised(std::string_view setting, const IpEndpoint& listening,
                                     Host host);

}  // namespace keel::remoting
