#include "kernel/units.hpp"

#include <utility>

#include "common/address.hpp"

namespace keel::kernel {
namespace {

Error advise(std::string advice) { return {Cause::invalid_argument, std::move(advice)}; }

}  // namespace

Result<Address> parse_address(std::string_view text) {
  const AddressParts parts = split_address(text);
  if (!parts.port || !is_host(parts.host)) {
    return advise(R"(Write a host and a port, as in "127.0.0.1:10911" or "[::1]:10911".)");
  }
  const std::optional<std::uint16_t> port = parts.port_number();
  if (!port) return advise("Write a port from 1 to 65535 after the colon, or 0 for any free one.");
  return Address{.host = std::string{parts.host}, .port = *port};
}

}  // namespace keel::kernel
