// Keel's side of keel_host.
#pragma once

#include <keel/plugin.h>

#include <keel/host.hpp>
#include <string>

#include "kernel/settings.hpp"

namespace keel::kernel {

class Clock;
class Counters;
class Log;

/// What the hosts of one node share. All of it outlives them.
struct Facilities {
  Log& log;
  const Clock& clock;
  Counters& counters;
};

/// Serves one plugin, or one part of the core. Ownership: it outlives every use of its `host()`.
class PluginHost {
 public:
  /// `name` starts each of its log lines.
  PluginHost(std::string name, Settings settings, Facilities facilities);
  PluginHost(const PluginHost&) = delete;
  PluginHost& operator=(const PluginHost&) = delete;

  Host host() const { return Host{table_}; }

 private:
  struct Calls;

  std::string name_;
  Settings settings_;
  Facilities facilities_;
  keel_host table_;
};

}  // namespace keel::kernel
