#pragma once

#include <fmt/core.h>

#include <keel/client/producer.hpp>
#include <keel/services/guarding.hpp>

#include "e2e/commands/fixture.hpp"
#include "support/files.hpp"
#include "support/remoting_client.hpp"

namespace keel::test {

using remoting::RequestCode;
using remoting::ResponseCode;
using ::testing::Not;

/// A broker with its name server and console. `broker` goes into [broker], and `more` continues
/// [transport.remoting].
inline std::string node_toml(std::string_view broker = {}, std::string_view more = {}) {
  return fmt::format(R"(
      [broker]
      test_controls = true
      {}
      [storage.memory]
      [replication.standalone]
      [filter.tag]
      [allocator.average]
      [allocator.consistent_hash]
      [topics.orders]
      queues = 1
      [transport.http]
      listen = "127.0.0.1:0"
      [transport.remoting]
      listen = "127.0.0.1:0"
      nameserver_listen = "127.0.0.1:0"
      {})",
                     broker, more);
}

struct Page {
  int status = 0;
  std::string text;
};

/// With curl, and these options of its.
inline Page fetch(const std::string& url, Arguments options = {}) {
  options.insert(options.end(), {"--silent", "--noproxy", "*", "--write-out", "%{http_code}", url});
  const std::string output = KeelProcess{options, "/", {}, "curl"}.read_rest();
  return {std::stoi(output.substr(output.size() - 3)), output.substr(0, output.size() - 3)};
}

inline Arguments posting(const std::string& body, Arguments more = {}) {
  more.insert(more.end(), {"--header", "Content-Type: application/json", "--data", body});
  return more;
}

/// From a member that only says what it subscribes to.
inline Request heartbeat(const std::string& id, const std::string& group,
                         const std::string& topic = "orders", const std::string& tags = "*") {
  const json subscription{{"topic", topic}, {"subString", tags}};
  const json consumer{{"groupName", group}, {"subscriptionDataSet", json::array({subscription})}};
  return {RequestCode::heartbeat,
          {},
          json{{"clientID", id}, {"consumerDataSet", json::array({consumer})}}.dump()};
}

inline Request send_back(const std::string& group, Position position, int delay_level) {
  return {RequestCode::send_back,
          {{"group", group},
           {"offset", std::to_string(position)},
           {"delayLevel", std::to_string(delay_level)}}};
}

}  // namespace keel::test
