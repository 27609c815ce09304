#pragma once

#include <keel/services/assigning.hpp>
#include <keel/services/membership.hpp>
#include <keel/services/routing.hpp>

#include "broker/allocators.hpp"

namespace keel::broker {

class Assigner final : public Assigning {
 public:
  Assigner(Allocators& allocators, Routing& routing, const Membership& membership)
      : allocators_(allocators), routing_(routing), membership_(membership) {}

  Result<Assignment> assign(const AssignmentRequest& request) override;

 private:
  Allocators& allocators_;
  Routing& routing_;
  const Membership& membership_;
};

}  // namespace keel::broker
