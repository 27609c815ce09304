#pragma once

#include "broker/archive/object_reader.hpp"
#include "broker/retention/archive_context.hpp"
#include "broker/state/topic_objects.hpp"

namespace keel::broker {

/// For a leader: erases the rows of objects that nobody can read any more, and replaces those that
/// hold removed messages among others. ArchiveSweeper then deletes the old objects.
///
/// Most passes look only at each period's oldest objects. A pass looks at all of them after a
/// start, after a deletion, a purge or a change of retention, and once a day.
///
/// Threading: the archive's thread.
class ArchiveCompactor {
 public:
  explicit ArchiveCompactor(const ArchiveContext& context) : context_(context) {}

  /// Deals with one object. False if there was nothing to do.
  Result<bool> step(TimeMs now);
  void make_pass_due() { last_pass_ = 0; }

 private:
  enum class Verdict : std::uint8_t { keep, rewrite, drop };

  void start_pass_if_due(TimeMs now);
  Result<Verdict> settle(const ObjectRow& row, TimeMs now);
  Verdict judge(const ObjectRow& row, std::span<const QueuePart> parts, TimeMs now) const;
  /// For an object that cannot be read, and so is judged by its row alone.
  bool may_be_needed(const ObjectRow& row, TimeMs now) const;
  /// Past the end of any queue if its topic is no longer archived.
  QueueStart start_of(QueueKey queue) const;
  Status rewrite(const ObjectRow& row, ObjectReader& reader, std::span<const QueuePart> parts);

  const ArchiveContext& context_;

  Epoch epoch_ = 0;
  /// Set during a pass.
  std::optional<ObjectKey> next_;
  bool covers_all_ = false;
  TimeMs last_pass_ = 0;
  TimeMs last_full_pass_ = 0;
  std::int64_t seen_removals_ = 0;
};

}  // namespace keel::broker
