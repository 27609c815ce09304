#pragma once

#include <keel/plugin.h>

#include <atomic>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "node/plan.hpp"

namespace keel::node {

/// The file `crashes` in a store's folder, which says in which plugins the last runs
/// died. Each line holds a plugin's title, a hash of its library, and how many runs in a row died
/// there. A node whose storage has no `path` keeps no record.
///
/// Threading: one caller at a time, except for `note_crash`.
class CrashRecord {
 public:
  /// Reads the file, and changes nothing. A missing or damaged file records no crash.
  explicit CrashRecord(const Plan& plan);

  /// Why this plugin of the plan must not be called. Empty if it may be.
  std::string reason_to_disable(const keel_plugin& plugin) const;

  /// Call it once the store is locked. Unless this run crashes too, it ends a row of crashes.
  void begin_run() const;
  /// Forgets all crashes, since a reload has put this plan's plugins in force.
  void reloaded(const Plan& plan);

  /// [any thread, inside a signal handler]
  void note_crash(const keel_plugin& plugin) const noexcept;

 private:
  struct Entry {
    const keel_plugin* plugin;
    /// The file's text after a crash in that plugin, made ahead because a handler cannot allocate.
    std::string text;
  };
  using Entries = std::vector<Entry>;
  /// By a line's first two words.
  using Counts = std::map<std::string, int>;

  void prepare(const Plan& plan, const Counts& counts);
  void write(const std::string& text) const noexcept;

  std::string path_;
  /// With the title of each.
  std::map<const keel_plugin*, std::string> disabled_;
  std::string disabled_lines_;
  /// Earlier ones stay, because a handler may be reading them.
  std::deque<Entries> prepared_;
  std::atomic<const Entries*> current_ = nullptr;
};

}  // namespace keel::node
