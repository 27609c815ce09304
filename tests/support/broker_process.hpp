#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/keel_process.hpp"
#include "support/temp_dir.hpp"

namespace keel::test {

/// The real `keel serve`, in a working directory of its own. For data that outlives it, give the
/// storage an absolute path. A test that uses it NEEDS keel and keel_plugins.
class BrokerProcess {
 public:
  /// Returns once it is ready. If it exits instead, throws with what it wrote to standard error.
  explicit BrokerProcess(std::string_view toml, std::vector<std::string> environment = {});

  /// "host:port" of one entry of the ready line, such as "remoting". Throws if there is none.
  const std::string& address(const std::string& endpoint) const;
  std::uint16_t port(const std::string& endpoint) const;

  pid_t pid() const { return process_.pid(); }

  /// All that it has written to standard error so far.
  std::string log() const { return process_.errors(); }

  /// Each waits for its end, and returns its exit code, or 128 plus the signal that killed it.
  int terminate() { return process_.stop(SIGTERM); }
  int kill() { return process_.stop(SIGKILL); }

 private:
  TempDir directory_;
  KeelProcess process_;
  std::map<std::string, std::string> addresses_;
};

}  // namespace keel::test
