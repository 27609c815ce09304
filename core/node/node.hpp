#pragma once

#include <keel/result.hpp>
#include <keel/transport.hpp>
#include <memory>
#include <vector>

#include "kernel/clock.hpp"
#include "node/plan.hpp"

namespace keel::node {

/// A running broker or name server. Destroying it stops it cleanly. Nodes share nothing but the
/// plugins' code, so a process may hold several:
///
///   auto config = kernel::parse_config(toml, "embedded");    // or load_config(file)
///   auto plan = make_plan(*config, kernel::PluginPath{{folder}});
///   auto node = Node::start(std::move(*plan), clock);
class Node {
 public:
  /// Returns once it answers requests. After a failure nothing is left running.
  /// Ownership: `clock` outlives the node.
  static Result<std::unique_ptr<Node>> start(Plan plan, const kernel::Clock& clock);

  /// Finds what the broker would refuse in the plan. It opens no port, no store and no log file.
  static Status check(const Plan& plan);

  ~Node();

  const std::vector<Endpoint>& endpoints() const;

 private:
  class Parts;
  explicit Node(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace keel::node
