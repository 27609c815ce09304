// What a node is made of.
#pragma once

#include <string>
#include <vector>

namespace keel {

struct LoadedPlugin {
  /// As in its table's title, [kind.name].
  std::string kind;
  std::string name;
  std::string version;
  std::string summary;
  std::string library;
};

/// Threading: any thread.
class Inventory {
 public:
  virtual std::vector<LoadedPlugin> plugins() const = 0;

 protected:
  ~Inventory() = default;
};

}  // namespace keel
