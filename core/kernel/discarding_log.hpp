#pragma once

#include "kernel/log.hpp"

namespace keel::kernel {

/// For a node that is only being checked.
class DiscardingLog final : public Log {
 public:
  void write(keel_log_level /*level*/, std::string_view /*line*/) override {}
};

}  // namespace keel::kernel
