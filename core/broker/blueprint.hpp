#pragma once

#include <keel/plugin.h>

#include <keel/host.hpp>
#include <string>
#include <vector>

namespace keel::broker {

/// A loaded filter or allocator whose table the kernel has checked.
struct HostedPlugin {
  const keel_plugin* descriptor;
  Host host;
};

/// A [topics.NAME] or [groups.NAME] table.
struct Declaration {
  std::string name;
  Host settings;
};

/// What the configuration says about the broker. `host` holds the [broker] table.
struct Blueprint {
  Host host;
  std::vector<HostedPlugin> filters = {};
  std::vector<HostedPlugin> allocators = {};
  std::vector<Declaration> topics = {};
  std::vector<Declaration> groups = {};
};

}  // namespace keel::broker
