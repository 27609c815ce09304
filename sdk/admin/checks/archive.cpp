// Checks for archives that are down, slow, behind or damaged, and for retentions that differ
// between broker groups.

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <keel/names.hpp>

#include "admin/findings.hpp"
#include "admin/own_retention.hpp"

namespace keel::admin {
namespace {

constexpr TimeMs slow_archive_call_ms = 10'000;
constexpr TimeMs long_archive_wait_ms = 5 * TimeMs{60'000};

void check_archive(const Survey::Archive& archive, Findings& findings) {
  const ArchiveState& state = archive.state;
  const std::string subject = fmt::format("archive {} of replica {} of broker {}", state.location,
                                          archive.replica, archive.broker);
  if (!state.fault.empty()) {
    findings.push_back(
        {"archive down", subject, state.fault,
         "Mend what the evidence names. Until then the log grows past its limits, and "
         "archived messages may be unreadable."});
  }
  if (state.longest_call_ms >= slow_archive_call_ms) {
    findings.push_back(
        {"archive slow", subject,
         fmt::format("A call has had no answer for {} s.", state.longest_call_ms / 1'000),
         "Check the archive's server or disk, and the network to it."});
  }
  // The followers wait for the same uploads, and have inherited the same objects.
  if (archive.is_master && state.waiting_ms >= long_archive_wait_ms) {
    findings.push_back(
        {"archive behind", subject,
         fmt::format("{} bytes of log wait to be archived, some of them for {} minutes.",
                     state.waiting_bytes, state.waiting_ms / 60'000),
         "Mend the archive or make it faster, or send less. Sends are refused once the log has "
         "filled its disk up to the reserve."});
  }
  if (!state.damage.empty()) {
    findings.push_back(
        {"damaged or missing object", subject,
         state.damage.front() + (state.damage.size() > 1 ? " It is not the only one." : ""),
         "Put back good copies of the objects that `keel archive status --json` "
         "names. Until then, reads of their messages fail, and say from which "
         "offset `keel group reset` lets a consumer group go on."});
  }
  if (archive.is_master && state.inherited_bytes > 0) {
    findings.push_back(
        {"inherited objects", subject,
         fmt::format("This broker was restored from a backup. It reads {} bytes of objects that "
                     "belong to the original broker, and never deletes them.",
                     state.inherited_bytes),
         fmt::format("Once the original broker is gone for good, run `keel archive adopt {}`.",
                     archive.broker)});
  }
}

/// One topic's retention, or that of one consumer group's dead letters, on each broker group.
class RetentionComparison {
 public:
  void add(const Survey::Master& master, const TopicRetention& own) {
    brokers_by_text_[retention_text(master.retention_rules, own)].push_back(master.broker.name);
    has_own_ = has_own_ || own.is_set();
  }

  /// Logs may differ on purpose, as their disks do.
  bool differs() const { return has_own_ && brokers_by_text_.size() > 1; }

  std::string evidence() const {
    std::vector<std::string> parts;
    parts.reserve(brokers_by_text_.size());
    for (const auto& [text, brokers] : brokers_by_text_)
      parts.push_back(fmt::format("{} on {}", text, fmt::join(brokers, ",")));
    return fmt::format("The retention is {}.", fmt::join(parts, ", and "));
  }

 private:
  std::map<std::string, std::vector<std::string>> brokers_by_text_;
  bool has_own_ = false;
};

}  // namespace

void check_archives(const Survey& survey, Findings& findings) {
  for (const Survey::Archive& archive : survey.archives) check_archive(archive, findings);
}

void check_retention_agrees(const Survey& survey, Findings& findings) {
  constexpr std::string_view problem = "brokers disagree on the retention";
  std::map<std::string, RetentionComparison> topics;
  for (const auto& [broker, master] : survey.masters) {
    for (const auto& [name, settings] : master.topics) {
      const TopicConfig config{.attributes = settings.value("attributes", Attributes{})};
      topics[name].add(master, master.retention_rules.of(config));
    }
  }
  for (const auto& [name, group] : survey.groups) {
    RetentionComparison dead_letters;
    for (const Survey::GroupOnBroker& on_broker : group.on_brokers)
      dead_letters.add(survey.masters.at(on_broker.broker), on_broker.dead_letter_retention);
    if (!dead_letters.differs()) continue;
    topics.erase(dead_letter_topic(name));
    findings.push_back(
        {problem, "dead letters of group " + name, dead_letters.evidence(),
         fmt::format("Run `keel group set {}` with --dead-letter-retention and "
                     "--dead-letter-retention-size, or make the brokers' files alike.",
                     name)});
  }
  for (const auto& [name, topic] : topics) {
    if (!topic.differs()) continue;
    findings.push_back({problem, "topic " + name, topic.evidence(),
                        fmt::format("Run `keel topic update {}` with --retention and "
                                    "--retention-size, or make the brokers' files alike.",
                                    name)});
  }
}

}  // namespace keel::admin
