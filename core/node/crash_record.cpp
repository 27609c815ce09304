#include "node/crash_record.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <tuple>

#include "node/changes.hpp"
#include "node/storages.hpp"

namespace keel::node {
namespace {

constexpr int crashes_to_disable = 2;

/// A plugin's title and a hash of its library, so that a rebuilt library starts with no crashes.
std::string record_key(const kernel::Plugin& plugin) {
  std::ostringstream library;
  library << std::ifstream{plugin.library(), std::ios::binary}.rdbuf();
  return fmt::format("{} {:x}", plugin.id().title(), std::hash<std::string_view>{}(library.view()));
}

}  // namespace

CrashRecord::CrashRecord(const Plan& plan) {
  if (!plan.is_broker()) return;
  const auto folder = storage_chain(plan)->front()->settings.text("path");
  if (!folder) return;
  path_ = std::filesystem::absolute(std::filesystem::path{*folder} / "crashes");

  Counts counts;
  std::ifstream file{path_};
  std::string title;
  std::string hash;
  for (int count = 0; file >> title >> hash >> count;) {
    counts[fmt::format("{} {}", title, hash)] = std::clamp(count, 0, crashes_to_disable);
  }
  prepare(plan, counts);
}

void CrashRecord::prepare(const Plan& plan, const Counts& counts) {
  disabled_.clear();
  disabled_lines_.clear();
  Entries& entries = prepared_.emplace_back();
  for (const PlannedPlugin& planned : plan.plugins) {
    if (!is_reloadable(planned)) continue;
    const std::string key = record_key(*planned.plugin);
    const int count = counts.contains(key) ? counts.at(key) : 0;
    if (count == crashes_to_disable) {
      disabled_[&planned.plugin->descriptor()] = planned.plugin->id().title();
      disabled_lines_ += fmt::format("{} {}\n", key, count);
    } else {
      entries.push_back({&planned.plugin->descriptor(), fmt::format("{} {}\n", key, count + 1)});
    }
  }
  for (Entry& entry : entries) entry.text += disabled_lines_;
  current_ = &entries;
}

std::string CrashRecord::reason_to_disable(const keel_plugin& plugin) const {
  if (!disabled_.contains(&plugin)) return {};
  return fmt::format(
      "{} is disabled, because the broker crashed in it twice in a row. Correct its library, and "
      "then reload or restart the broker.",
      disabled_.at(&plugin));
}

void CrashRecord::begin_run() const { write(disabled_lines_); }

void CrashRecord::reloaded(const Plan& plan) {
  if (path_.empty()) return;
  prepare(plan, {});
  write({});
}

void CrashRecord::note_crash(const keel_plugin& plugin) const noexcept {
  const Entries* const entries = current_;
  if (entries == nullptr) return;
  for (const Entry& entry : *entries) {
    if (entry.plugin == &plugin) write(entry.text);
  }
}

/// It makes only system calls. A failure is ignored, since it merely leaves the plugin enabled.
void CrashRecord::write(const std::string& text) const noexcept {
  if (path_.empty()) return;
  if (text.empty()) return void(unlink(path_.c_str()));
  const int file = open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0640);
  if (file < 0) return;
  std::ignore = ::write(file, text.data(), text.size());
  close(file);
}

}  // namespace keel::node
