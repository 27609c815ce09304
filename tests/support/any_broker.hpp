#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>
#include <string>

#include "support/broker_process.hpp"

namespace keel::test {

/// The broker that tests/interop/with-broker has started, which may be Apache's and is shared.
/// Without one, a Keel with the same settings. A test that needs more than this offers belongs to
/// a suite whose name starts with OwnBroker.
class AnyBroker {
 public:
  AnyBroker() {
    if (const char* shared = std::getenv("INTEROP_NAMESERVER")) {
      name_server_ = shared;
      return;
    }
    name_server_ = own_.emplace(R"(
        [broker]
        delay_levels = ["1s"]
        transaction_timeout = "1s"
        transaction_check_interval = "1s"
        [transport.remoting]
        listen = "127.0.0.1:0"
        nameserver_listen = "127.0.0.1:0"
        [storage.memory]
        [replication.standalone]
        [filter.tag]
        [filter.sql92]
        [allocator.average]
        [allocator.circle])")
                       .address("nameserver");
  }

  const std::string& name_server() const { return name_server_; }

  /// For a topic or a group. No other test uses it.
  static std::string name(std::string_view role) {
    return ::testing::UnitTest::GetInstance()->current_test_info()->name() +
           ("-" + std::string{role});
  }

 private:
  std::optional<BrokerProcess> own_;
  std::string name_server_;
};

}  // namespace keel::test
