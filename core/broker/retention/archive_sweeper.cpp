#include "broker/retention/archive_sweeper.hpp"

#include <ranges>

namespace keel::broker {

Result<bool> ArchiveSweeper::step(TimeMs now) {
  constexpr TimeMs sweep_interval_ms = 600'000;
  if (std::exchange(epoch_, context_.log.epoch()) != context_.log.epoch()) {
    next_pass_ = 0;
    unnamed_.clear();
    to_delete_.clear();
  }
  if (!to_delete_.empty()) {
    const Status removed = context_.source.archive.remove(to_delete_.back());
    if (!removed) return removed.error();
    to_delete_.pop_back();
    return true;
  }
  if (now < next_pass_) return false;
  if (const Status compared = compare(); !compared) return compared.error();
  next_pass_ = now + sweep_interval_ms;
  return true;
}

Result<ArchiveSweeper::Sizes> ArchiveSweeper::list_lineages() const {
  std::set<std::string> lineages;
  context_.log.for_each_row(&State::archive_prefixes,
                            [&](const State&, const std::string& prefix, bool) {
                              lineages.insert(lineage_of(prefix));
                              return Visit::proceed;
                            });
  Sizes all;
  for (const std::string& lineage : lineages) {
    Result<Sizes> listed = context_.source.archive.list(lineage);
    if (!listed) return listed;
    all.merge(*listed);
  }
  return all;
}

Status ArchiveSweeper::compare() {
  Result<Sizes> listed = list_lineages();
  if (!listed) return listed.error();
  Sizes& unnamed = *listed;
  std::vector<ObjectRow> missing;
  std::vector<std::string> resized;
  context_.log.for_each_row(&State::archived_objects,
                            [&](const State&, ObjectKey key, const ArchivedObject& object) {
                              const auto found = unnamed.extract(object.name);
                              if (found.empty()) missing.push_back({key, object});
                              if (!found.empty() && found.mapped() != object.bytes)
                                resized.push_back(object.name);
                              return Visit::proceed;
                            });
  // Rows that a truncation has taken away say nothing about their objects.
  if (context_.log.epoch() != epoch_) return Commits::not_leading();

  for (const std::string& name : resized)
    context_.source.archive.report_damage(name, "has the wrong size");
  for (const ObjectRow& row : missing) {
    if (Status replaced = replace_missing(row, unnamed); !replaced) return replaced;
  }

  std::set<std::string> earlier = std::exchange(unnamed_, {});
  if (!wait_.is_safe()) earlier.clear();
  for (const std::string& name : std::views::keys(unnamed)) {
    if (!may_delete(name)) continue;
    earlier.contains(name) ? to_delete_.push_back(name) : void(unnamed_.insert(name));
  }
  if (!unnamed_.empty()) wait_.start();
  return {};
}

Status ArchiveSweeper::replace_missing(const ObjectRow& row, Sizes& unnamed) const {
  const std::string& name = row.object.name;
  auto newest = unnamed.end();
  for (auto later = unnamed.upper_bound(name);
       later != unnamed.end() && later->first.starts_with(lineage_of(name)); ++later) {
    if (stretch_of(later->first) == stretch_of(name)) newest = later;
  }
  if (newest == unnamed.end()) {
    context_.source.archive.report_damage(name, "is missing");
    return {};
  }

  ArchivedObject object = row.object;
  std::tie(object.name, object.bytes) = *newest;
  unnamed.erase(newest);
  const Result<ObjectLayout> layout =
      read_layout(context_.source.archive, object.name, object.bytes);
  if (!layout) return layout.error().cause == Cause::damaged ? Status{} : layout.error();
  object.layout = *layout;
  context_.host.warn(
      fmt::format("the archived object {} was rewritten by another master. {} takes its place, "
                  "without what that master had purged, deleted or expired.",
                  name, object.name));
  return context_.write_in(epoch_, [&](Writer& writer) {
    writer.put(writer.state().archived_objects, row.key, object);
  });
}

bool ArchiveSweeper::may_delete(const std::string& name) const {
  const auto state = context_.log.read();
  return name != marker_of(writer_of(name)) && (state->archive_prefixes.get(writer_of(name)) ||
                                                state->archive_prefixes.get(lineage_of(name)));
}

}  // namespace keel::broker
