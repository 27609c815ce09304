#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/broker_process.hpp"
#include "support/remoting_client.hpp"

namespace keel::test {

using remoting::RequestCode;
using remoting::ResponseCode;

/// `more` continues the [transport.remoting] table, and may add others.
inline std::string remoting_toml(std::string_view more = {}) {
  return fmt::format(R"(
    [storage.memory]
    [replication.standalone]
    [filter.tag]
    [allocator.average]
    [topics.orders]
    queues = 2
    [transport.remoting]
    listen = "127.0.0.1:0"
    vip_listen = "127.0.0.1:0"
    nameserver_listen = "127.0.0.1:0"
    threads = 2
    {})",
                     more);
}

/// A real broker, which must stop cleanly at the end of the test.
struct ServedBroker : testing::Test {
  void TearDown() override { EXPECT_EQ(broker.terminate(), 0) << broker.log(); }

  BrokerProcess broker{remoting_toml()};
  RemotingClient client{broker.address("remoting")};
};

}  // namespace keel::test
