#include "broker/retention/archive_keeper.hpp"

#include <algorithm>

namespace keel::broker {
namespace {

std::uint64_t inherited_bytes(const State& state) {
  std::uint64_t total = 0;
  for (const auto& [lineage, bytes] : state.archived_objects.index().bytes_by_lineage) {
    const bool* is_own = state.archive_prefixes.find(lineage);
    if (is_own != nullptr && !*is_own) total += bytes;
  }
  return total;
}

}  // namespace

std::vector<SealKey> seal_keys_of(const State& state) {
  std::vector<SealKey> keys;
  for (const auto& [key, bytes] : state.archived_objects.index().bytes_by_seal_key) {
    if (key != 0) keys.push_back(key);
  }
  return keys;
}

ArchiveKeeper::ArchiveKeeper(ObjectSource& source, Storage& storage, BrokerLog& log,
                             Commits& commits, Scheduler& scheduler, const ArchiveGate& gate,
                             RetentionRules rules, Host host)
    : storage_(storage),
      scheduler_(scheduler),
      gate_(gate),
      claim_(source, log, commits, scheduler),
      context_{source, log, claim_, rules, host},
      archiver_(context_, commits, gate),
      sweeper_(context_, commits, scheduler) {
  const ArchiveTraits& traits = source.archive.traits();
  log.archive_backlog().location = traits.location;
  // An object also has its index.
  if (traits.is_folder) log.archive_backlog().reserve_bytes = gate.object_bytes() / 4 * 5;
}

void ArchiveKeeper::make_passes_due() {
  are_passes_due_.store(true);
  scheduler_.run_by(0);
}

TimeMs ArchiveKeeper::run(TimeMs now) {
  if (are_passes_due_.exchange(false)) {
    next_look_at_damage_ = 0;
    sweeper_.make_pass_due();
    compactor_.make_pass_due();
  }
  attempt(Job::check, now, [&] { return check_if_due(now); });
  attempt(Job::keys, now, [&] { return announce_seal_keys(); });
  forget_mended_damage(now);
  if (!context_.log.is_open()) {
    for (const Job job : {Job::claim, Job::archive, Job::compact, Job::sweep}) record(job, {});
    return never;
  }

  bool has_worked = attempt(Job::archive, now, [&] { return archiver_.step(); });
  if (attempt(Job::claim, now, [&] { return claim_.claim(); })) {
    // The sweeper may replace a missing object, which the compactor would otherwise report.
    has_worked |= attempt(Job::sweep, now, [&] { return sweeper_.step(now); });
    has_worked |= attempt(Job::compact, now, [&] { return compactor_.step(now); });
  }
  return has_worked ? now : never;
}

bool ArchiveKeeper::attempt(Job job, TimeMs now, FunctionRef<Result<bool>()> step) {
  constexpr TimeMs pause_after_archive_fault_ms = 1'000;
  TimeMs& retry_at = retry_at_.at(static_cast<std::size_t>(job));
  if (now < retry_at) return false;
  const Epoch epoch = context_.log.epoch();
  const Result<bool> has_worked = step();
  if (context_.log.epoch() != epoch) return false;
  record(job, has_worked ? Status{} : has_worked.error());
  if (!has_worked) retry_at = context_.host.now_ms() + pause_after_archive_fault_ms;
  return has_worked && *has_worked;
}

void ArchiveKeeper::record(Job job, const Status& outcome) {
  const std::scoped_lock lock{mutex_};
  const auto is_well = [&] { return std::ranges::all_of(faults_, &std::string::empty); };
  const bool was_well = is_well();
  faults_.at(static_cast<std::size_t>(job)) = outcome ? "" : outcome.error().message;
  if (was_well && !outcome) context_.host.error(outcome.error().message);
  if (!was_well && is_well()) context_.host.info("the archive works again");
}

Result<bool> ArchiveKeeper::check_if_due(TimeMs now) {
  constexpr TimeMs check_interval_ms = 30'000;
  const bool has_failed = !claim_.match() || !context_.source.archive.state().fault.empty();
  if (now < next_check_ && !has_failed && !claim_.is_unchecked()) return false;
  next_check_ = 0;
  if (const Status checked = claim_.check(); !checked) return checked.error();
  next_check_ = now + check_interval_ms;
  return true;
}

Result<bool> ArchiveKeeper::announce_seal_keys() {
  std::vector<SealKey> keys = seal_keys_of(*context_.log.read());
  if (keys == announced_keys_) return false;
  if (const Status held = storage_.require_seal_keys(keys); !held) return held.error();
  announced_keys_ = std::move(keys);
  return true;
}

void ArchiveKeeper::forget_mended_damage(TimeMs now) {
  constexpr TimeMs damage_interval_ms = 60'000;
  if (now < next_look_at_damage_) return;
  next_look_at_damage_ = now + damage_interval_ms;
  for (const std::string& name : context_.source.archive.damaged_objects()) {
    std::optional<ArchivedObject> named;
    context_.log.for_each_row(&State::archived_objects,
                              [&](const State&, ObjectKey, const ArchivedObject& object) {
                                if (object.name == name) named = object;
                                return named ? Visit::stop : Visit::proceed;
                              });
    if (!named || ObjectContents{context_.source, *named, Fetching::allowed}.load_whole())
      context_.source.archive.forget_damage(name);
  }
}

Result<std::uint64_t> ArchiveKeeper::adopt() {
  std::uint64_t bytes = 0;
  const Status written = context_.log.write([&](Writer& writer) {
    const State& state = writer.state();
    bytes = inherited_bytes(state);
    for (const auto& [prefix, is_own] : state.archive_prefixes) {
      if (!is_own) writer.put(state.archive_prefixes, prefix, true);
    }
    return Status{};
  });
  if (!written) return written.error();
  claim_.accept_archive();
  scheduler_.run_by(0);
  return bytes;
}

ArchiveState ArchiveKeeper::state() const {
  ArchiveState archive = context_.source.archive.state();
  archive.waiting_bytes = context_.log.archive_backlog().waiting_bytes.load();
  archive.waiting_ms = gate_.waiting_ms(context_.host.now_ms());
  {
    const auto state = context_.log.read();
    archive.objects = state->archived_objects.size();
    for (const auto& [lineage, bytes] : state->archived_objects.index().bytes_by_lineage)
      archive.bytes += bytes;
    archive.inherited_bytes = inherited_bytes(*state);
  }
  const std::scoped_lock lock{mutex_};
  const auto* const fault = std::ranges::find_if_not(faults_, &std::string::empty);
  if (fault != faults_.end()) archive.fault = *fault;
  return archive;
}

}  // namespace keel::broker
