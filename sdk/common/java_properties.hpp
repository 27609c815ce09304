// The format of broker.conf, and of a broker's settings in Remoting.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace keel {

/// In the order of the text. Unlike Java, this drops a byte order mark and the spaces after a
/// value.
std::vector<std::pair<std::string, std::string>> read_java_properties(std::string_view text);

void append_java_property(std::string& out, std::string_view key, std::string_view value);

}  // namespace keel
