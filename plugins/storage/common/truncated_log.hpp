// What is left of a log after a truncation or a restart, worked out before anything is changed.
#pragma once

#include <keel/storage.hpp>

#include "common/layout.hpp"
#include "common/tail.hpp"

namespace keel::storage {

struct TruncatedLog {
  /// The log below `end`, indexed as a recovery would find it. `log_end` is where it ends now.
  static Result<TruncatedLog> before(Position end, const Layout& layout, Position log_end);
  static Result<TruncatedLog> empty_at(Position start);

  Layout layout;
  Tail tail;
};

}  // namespace keel::storage
