#include "broker/retention/archive_use.hpp"

#include "common/units.hpp"

namespace keel::broker {
namespace {

constexpr std::string_view archive_lines =
    "Add the lines `[archive.folder]` and `path = \"archive\"`, or an [archive.s3] table, to the "
    "configuration of each replica";

std::string for_time(TimeMs time) {
  return time == kept_forever ? "forever" : "for " + format_quantity(time, duration_units);
}

}  // namespace

Status check_is_possible(const RetentionRules& rules, std::optional<TimeMs> retention,
                         std::string_view subject) {
  if (rules.has_archive || !retention || !rules.needs_archive(*retention)) return {};
  const std::string log = rules.log_retention_ms
                              ? "the log keeps messages " + for_time(*rules.log_retention_ms)
                              : "the log deletes its oldest messages";
  return fail(Cause::invalid_argument, "cannot keep {} {}: {}, and no archive is loaded. {}.",
              subject, for_time(*retention), log, archive_lines);
}

ArchiveUse::ArchiveUse(Storage& storage, const BrokerLog& log, const ArchiveKeeper* keeper,
                       RetentionRules rules)
    : storage_(storage),
      log_(log),
      keeper_(keeper),
      rules_(rules),
      restored_end_(storage.traits().was_restored ? std::optional{storage.bounds().end}
                                                  : std::nullopt) {}

Status ArchiveUse::check_objects() const {
  const std::size_t objects = log_.read()->archived_objects.size();
  if (keeper_ == nullptr && objects > 0) {
    return fail(Cause::invalid_argument,
                "this broker has {} objects in an archive, but none is loaded. Put its "
                "[archive.NAME] table back.",
                objects);
  }
  const std::vector<SealKey> keys = seal_keys_of(*log_.read());
  return storage_.require_seal_keys(keys);
}

Status ArchiveUse::check_topics() const {
  Status possible;
  if (keeper_ != nullptr) return possible;
  log_.for_each_row(&State::topics, [&](const State&, const std::string& name, const Topic& topic) {
    if (const std::optional<TimeMs> time = rules_.of(topic.config).time_ms)
      possible = check_is_possible(rules_, time, fmt::format("topic \"{}\"", name));
    return possible ? Visit::proceed : Visit::stop;
  });
  return possible;
}

void ArchiveUse::stage_epoch(Writer& writer) const {
  const State& state = writer.state();
  const auto erase_all = [&](const auto& table) {
    for (const auto& row : table) writer.erase(table, row.first);
  };
  if (keeper_ == nullptr) {
    erase_all(state.archive);
    erase_all(state.archived_topics);
    erase_all(state.archive_prefixes);
    return;
  }
  ArchiveProgress progress = state.archive.get(State::only_row);
  if (!std::exchange(progress.is_used, true)) progress.archived_to = storage_.bounds().start;
  if (restored_end_ == writer.end()) {
    // The broker that the backup was taken from may still be running, and need those objects.
    progress.lineage.clear();
    erase_all(state.archive_prefixes);
    for (const auto& row : state.archive_prefixes)
      writer.put(state.archive_prefixes, lineage_of(row.first), false);
  }
  writer.put(state.archive, State::only_row, progress);
}

Status ArchiveUse::may_follow() const {
  if (keeper_ != nullptr) return keeper_->match();
  std::int64_t changes = 0;
  {
    const auto state = log_.read();
    if (state->archive.size() == 0) return {};
    if (state->archived_objects.size() + state->archived_topics.size() > 0) {
      return Error{
          Cause::unavailable,
          "the master keeps messages in an archive, but this replica has none. Give it the "
          "master's [archive.NAME] table."};
    }
    changes = state->counters.get(StateCounter::retention_changes);
  }
  const std::scoped_lock lock{mutex_};
  if (!checked_topics_ || checked_topics_->first != changes)
    checked_topics_.emplace(changes, check_topics());
  return checked_topics_->second;
}

}  // namespace keel::broker
