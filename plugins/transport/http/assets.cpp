#include "http/assets.hpp"

#include <initializer_list>

namespace keel::http {

std::optional<Asset> find_asset(std::string_view path) {
  using namespace std::string_view_literals;
  static const std::initializer_list<Asset> assets{
#include <assets.inc>
  };
  for (const Asset& asset : assets) {
    if (asset.path == (path == "/" ? "/index.html" : path)) return asset;
  }
  return std::nullopt;
}

}  // namespace keel::http
