// The console's files, which are compiled in.
#pragma once

#include <optional>
#include <string_view>

namespace keel::http {

struct Asset {
  std::string_view path;
  std::string_view media_type;
  std::string_view text;
};

/// "/" stands for "/index.html".
std::optional<Asset> find_asset(std::string_view path);

}  // namespace keel::http
