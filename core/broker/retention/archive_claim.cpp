#include "broker/retention/archive_claim.hpp"

#include "broker/state/errors.hpp"
#include "broker/state/topic_objects.hpp"
#include "common/random_number.hpp"
#include "common/retention_rules.hpp"

namespace keel::broker {

bool ArchiveClaim::is_unchecked() const {
  return log_.read()->archive.get(State::only_row).writer != checked_writer_;
}

Result<bool> ArchiveClaim::has(const std::string& name) {
  const auto listed = archive_.list(name);
  if (!listed) return listed.error();
  return listed->contains(name);
}

Result<bool> ArchiveClaim::is_known_by_its_objects() {
  ArchivedObject newest;
  for_each_period(*log_.read(), [&](TimeMs, const auto& rows) {
    if (std::prev(rows.end())->second.end > newest.end) newest = std::prev(rows.end())->second;
  });
  if (newest.name.empty() || is_accepted_.load()) return true;
  return has(newest.name);
}

Status ArchiveClaim::check() {
  checked_writer_ = log_.read()->archive.get(State::only_row).writer;
  const std::string marker = marker_of(checked_writer_);
  Result<bool> is_right = checked_writer_.empty() ? true : has(marker);
  if (is_right && !*is_right && log_.is_open()) {
    is_right = is_known_by_its_objects();
    if (Status put = is_right && *is_right ? archive_.put(marker, {}) : Status{}; !put) return put;
  }
  if (!is_right) return is_right.error();

  archive_.forget_read_fault();
  const std::scoped_lock lock{mutex_};
  match_ = {};
  if (*is_right) {
    is_accepted_.store(false);
    return match_;
  }
  return match_ = fail(Cause::unavailable,
                       "the archive {} is not this broker group's: it lacks {}. Give all replicas "
                       "the archive that has it. If that one is lost for good, run `keel archive "
                       "adopt`.",
                       archive_.traits().location, marker);
}

Status ArchiveClaim::match() const {
  const std::scoped_lock lock{mutex_};
  return match_;
}

Result<bool> ArchiveClaim::claim() {
  const Epoch epoch = log_.epoch();
  if (claimed_epoch_ != epoch) {
    if (Status checked = check(); !checked) return checked.error();
    std::string lineage = log_.read()->archive.get(State::only_row).lineage;
    if (lineage.empty()) lineage = fmt::format("{:016x}/", random_number());
    // Two masters that do not know of each other can reach the same epoch.
    writer_ = fmt::format("{}{:010}-{:08x}/", lineage, epoch, random_number() >> 32);
    Status claimed = archive_.put(marker_of(writer_), {});
    const auto record = [&](Writer& writer) -> Status {
      if (writer.epoch() != epoch) return Commits::not_leading();
      ArchiveProgress progress = writer.state().archive.get(State::only_row);
      progress.lineage = lineage;
      progress.writer = writer_;
      writer.put(writer.state().archive, State::only_row, progress);
      writer.put(writer.state().archive_prefixes, writer_, true);
      return {};
    };
    if (claimed) claimed = log_.write(record);
    if (!claimed) return claimed.error();
    claimed_epoch_ = epoch;
    checked_writer_ = writer_;
    wait_.forget();
  }
  if (Status matches = match(); !matches) return matches.error();
  // Otherwise a failover could leave objects of a writer that nobody knows, and so nobody sweeps.
  if (!wait_.is_safe() && !wait_.is_waiting()) wait_.start();
  return wait_.is_safe();
}

std::string ArchiveClaim::new_name(ObjectKey key, Position end) {
  return fmt::format("{}{:020}-{:020}-{}-{:010}", writer_, key.start, end,
                     spell_retention(key.period), ++objects_named_);
}

}  // namespace keel::broker
