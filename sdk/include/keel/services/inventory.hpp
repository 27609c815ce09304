// What a node is made of.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/types.hpp>
#include <map>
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
  /// As in "AVG|EVEN".
  std::string aliases;
  /// Those that have a value, as TOML. A secret is left out.
  std::map<std::string, std::string> settings;
  /// Why it fails its calls, if it is a filter or an allocator that is stuck or disabled.
  std::string fault = {};
};

/// A counter of <keel/host.hpp>.
struct Count {
  /// A plugin, as in "filter.tag", or a part of the core, as in "broker".
  std::string owner;
  std::string name;
  std::string help;
  std::uint64_t value = 0;
};

/// Of the certificates that a node has taken from one file, the one that expires first.
struct CertificateExpiry {
  std::string file;
  std::string subject;
  TimeMs expires = 0;
};

/// Threading: any thread.
class Inventory {
 public:
  virtual Result<std::vector<LoadedPlugin>> plugins(const Caller& caller) const = 0;
  virtual Result<std::vector<Count>> counts(const Caller& caller) const = 0;
  /// The cluster's, or else the node's own, joined by semicolons. Empty if there is none.
  virtual std::string name_servers() const = 0;
  /// Those in use, which may be older than the files.
  virtual Result<std::vector<CertificateExpiry>> certificates(const Caller& caller) const = 0;

 protected:
  ~Inventory() = default;
};

}  // namespace keel
