#pragma once

#include <keel/services/assigning.hpp>
#include <keel/services/routing.hpp>

#include "broker/directory.hpp"
#include "broker/groups/allocators.hpp"
#include "broker/groups/members.hpp"

namespace keel::broker {

class Assigner final : public Assigning {
 public:
  Assigner(Ledger& ledger, Directory& directory, Allocators& allocators, Routing& routing,
           Members& members);

  Result<Assignment> assign(const AssignmentRequest& request) override;
  Status set_mode(std::string_view group, std::string_view topic, RequestMode mode) override;
  RequestMode mode(std::string_view group, std::string_view topic) const override;

 private:
  Result<std::optional<std::vector<std::uint32_t>>> allocate(const AssignmentRequest& request,
                                                             std::span<const keel_queue> queues,
                                                             std::span<const std::string> ids);

  Ledger& ledger_;
  Directory& directory_;
  Allocators& allocators_;
  Routing& routing_;
  Members& members_;
};

}  // namespace keel::broker
