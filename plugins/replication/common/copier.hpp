#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "common/link.hpp"
#include "common/site.hpp"

namespace keel::replication {

/// The receiving end of a link: makes the own log the same as another replica's.
///
/// Threading: one caller at a time, while the broker does not lead; any thread may call `wake`.
class Copier {
 public:
  /// With no `slave_id`, the broker serves nothing until it leads.
  Copier(Site& site, std::optional<std::int64_t> slave_id) : site_(site), slave_id_(slave_id) {}

  Result<Standing> standing() const;

  /// Makes the broker a slave, which serves reads unless it is being filled.
  void serve_reads();

  /// Cuts the own log back to what it shares with `source`, and copies from there on. Returns once
  /// the log reaches `until`, or the link fails.
  Status copy(Link& link, const Standing& source, Position until);

  /// The log is about to be written here.
  void forget_source();

  /// The storage has synced something.
  void wake();

 private:
  Status align(const Standing& source);
  Status restart_at(Position start);
  Status receive(Link& link, Position until);
  void attach(Link* link);

  Site& site_;
  const std::optional<std::int64_t> slave_id_;
  /// That of the last source. A half-made copy may not show its own yet.
  History borrowed_;
  /// An empty replica serves nothing until it has reached where its source was when they met.
  std::optional<Position> filled_at_;

  std::mutex mutex_;
  Link* link_ = nullptr;
};

}  // namespace keel::replication
