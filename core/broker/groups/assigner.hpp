#pragma once

#include <keel/services/assigning.hpp>
#include <keel/services/routing.hpp>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/groups/members.hpp"
#include "broker/hosting/allocators.hpp"

namespace keel::broker {

class Assigner {
 public:
  Assigner(BrokerLog& log, CatalogManager& catalog, Allocators& allocators, Routing& routing,
           Members& members);

  /// `request` is borrowed for this call. `done` runs once, on any thread, perhaps inside it.
  void assign(const AssignmentRequest& request, std::function<void(Result<Assignment>)> done);
  Status set_mode(std::string_view group, std::string_view topic, RequestMode mode);
  RequestMode mode(std::string_view group, std::string_view topic) const;

 private:
  /// Whether this broker decides for a route that starts with that broker group.
  bool decides(const BrokerSet& first) const;
  /// Answers with the member's share of the queues.
  void share_out(const AssignmentRequest& request, const std::string& bound,
                 const std::shared_ptr<const AllocationInput>& input, RequestMode mode,
                 std::function<void(Result<Assignment>)> done);
  /// The name of the allocator to call. Nothing if the member should keep its queues for now.
  std::optional<std::string> choose_allocator(const AssignmentRequest& request,
                                              const std::string& bound) const;

  BrokerLog& log_;
  CatalogManager& catalog_;
  Allocators& allocators_;
  Routing& routing_;
  Members& members_;
};

}  // namespace keel::broker
