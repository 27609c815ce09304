#pragma once

#include <keel/result.hpp>
#include <keel/services/membership.hpp>
#include <keel/transport.hpp>
#include <memory>
#include <vector>

#include "kernel/clock.hpp"
#include "node/plan.hpp"

namespace keel::broker {
struct Components;
}

namespace keel::node {

class CrashRecord;

/// A running broker or name server. Destroying it stops it cleanly.
class Node {
 public:
  /// Returns once it answers requests. After a failure nothing is left running.
  /// Ownership: `clock` and `crashes` outlive the node. With no `crashes`, no plugin is disabled.
  static Result<std::unique_ptr<Node>> start(Plan plan, const kernel::Clock& clock,
                                             CrashRecord* crashes = nullptr);

  /// Finds what the broker would refuse in the plan. It opens no port, no store and no log file.
  /// Its filters are tried on `expressions`.
  static Status check(const Plan& plan, std::span<const FilterExpression> expressions = {});

  /// Lets the transports and the replication judge their settings, without starting them.
  static Status check_plugins(const Plan& plan);

  ~Node();

  /// Hands any leadership to another replica, and tells clients to move on. The node goes on
  /// serving those that have not yet done so.
  void prepare_to_stop();

  const std::vector<Endpoint>& endpoints() const;

  /// For the program that embeds the node, whose rights are not checked. Null if it has no storage.
  const broker::Components* components() const;

  std::vector<FilterExpression> filters_in_use() const;

  /// [any thread] As keel::Broker::reload. It logs the outcome, so it takes a failed plan too.
  Result<std::vector<std::string>> reload(Result<Plan> wanted);

 private:
  class Parts;
  explicit Node(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace keel::node
