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
  /// The address of the broker that decides, if that is not this one. Empty if it has no master.
  std::optional<std::string> other_decider(const std::vector<RoutePart>& route) const;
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
