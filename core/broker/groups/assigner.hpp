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
  BrokerLog& log_;
  CatalogManager& catalog_;
  Allocators& allocators_;
  Routing& routing_;
  Members& members_;
};

}  // namespace keel::broker
