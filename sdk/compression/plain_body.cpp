#include <keel/decompress.hpp>

#include "compression/decompress.hpp"

namespace keel {

std::optional<std::string> plain_body(const Message& message) {
  if ((message.system_flags & system_flag::compressed) == 0) return std::string{message.body};
  return compression::decompress(message);
}

}  // namespace keel
