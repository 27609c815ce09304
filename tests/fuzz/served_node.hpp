// The node to which the targets give their input.
#pragma once

#include <fmt/core.h>

#include "kernel/clock.hpp"
#include "node/node.hpp"
#include "support/results.hpp"

namespace keel::fuzz {

inline node::Plan plan_node(std::string_view more_toml = {}) {
  constexpr std::string_view toml = R"(
      [log]
      file = "/dev/null"
      [broker]
      test_controls = true
      [storage.memory]
      [replication.standalone]
      [filter.tag]
      [filter.sql92]
      [allocator.average]
      [topics.t]
      queues = 2
      [transport.remoting]
      listen = "127.0.0.1:0"
      nameserver_listen = "127.0.0.1:0"
      threads = 1)";
  return test::must(node::make_plan(
      test::must(kernel::parse_config(fmt::format("{}\n{}", toml, more_toml), "fuzz")),
      kernel::PluginPath{{KEEL_PLUGIN_DIRECTORY}}));
}

inline std::unique_ptr<node::Node> start_node(std::string_view more_toml = {}) {
  static const kernel::SystemClock clock;
  return test::must(node::Node::start(plan_node(more_toml), clock));
}

}  // namespace keel::fuzz
