// Replicas as real processes, which can be stopped, damaged and started again at one address.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <keel/function_ref.hpp>
#include <optional>
#include <string>
#include <vector>

#include "support/broker_process.hpp"
#include "support/remoting_client.hpp"

namespace keel::test {

using Bodies = std::vector<std::string>;
using remoting::ResponseCode;

/// A port on a loopback address that is this process's own, so that it is still free at a restart.
std::string own_address(int port);

/// Asks again and again, for half a minute at most.
bool eventually(FunctionRef<bool()> holds);

/// It serves queue 0 of topic "orders".
class ReplicaProcess {
 public:
  /// `replication` is a whole table, and `storage` goes into [storage.commitlog].
  ReplicaProcess(std::string replication, std::string storage = {});

  void start();
  bool is_running() const { return process_.has_value(); }
  void kill() { process_.reset(); }
  int terminate() { return running().terminate(); }
  void freeze();
  void thaw();
  /// Until it next starts.
  void limit_file_size(std::uint64_t bytes);
  /// Each kills it first. A power cut also takes the log back to the size it had.
  void wipe();
  void cut_power(std::uintmax_t kept_bytes);

  std::filesystem::path store() const { return directory_.path() / "store"; }
  std::uintmax_t log_bytes() const;
  bool has_logged(std::string_view text);

  const std::string& address(const std::string& endpoint) { return running().address(endpoint); }
  pid_t pid() { return running().pid(); }

  /// The others forward their sends to it.
  bool is_master();
  Frame call(const Request& request);
  ResponseCode send(std::string_view body);
  /// Sends it until it is not refused, and expects a success.
  void deliver(std::string_view body);
  /// What it serves from the queue's start on, or nothing if it refuses.
  std::optional<Bodies> bodies();
  /// For EXPECT_TRUE: in the end it serves these.
  testing::AssertionResult comes_to_hold(const Bodies& expected);

  std::string replication;

 private:
  BrokerProcess& running();

  std::string storage_;
  TempDir directory_;
  std::optional<BrokerProcess> process_;
};

}  // namespace keel::test
