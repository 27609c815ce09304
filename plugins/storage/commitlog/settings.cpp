#include "commitlog/settings.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "common/log_storage.hpp"

namespace keel::storage {
namespace {

constexpr std::int64_t kib = 1024;
constexpr std::int64_t gib = kib * kib * kib;
constexpr std::int64_t hour_ms = 3'600'000;
constexpr std::int64_t default_retention_ms = 72 * hour_ms;
constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

/// Retention deletes whole segments, so a size limit must hold several.
constexpr std::int64_t min_segments_per_log = 4;

constexpr std::array settings{
    keel_setting{.name = "path",
                 .type = KEEL_SETTING_TEXT,
                 .default_value = R"("data")",
                 .help = "The folder for the log and its index. It is created if it is missing."},
    keel_setting{.name = "flush",
                 .type = KEEL_SETTING_TEXT,
                 .default_value = R"("sync")",
                 .help = "With sync, a send or a change is acknowledged only once it would survive "
                         "a power cut. With async, Keel does not wait for the disk.",
                 .choices = "async|sync"},
    keel_setting{.name = "flush_interval",
                 .type = KEEL_SETTING_DURATION,
                 .default_value = R"("500ms")",
                 .help = "How long a record waits before it is synced to disk, if nothing asks for "
                         "an earlier sync.",
                 .min = 1,
                 .max = hour_ms},
    keel_setting{.name = "segment_size",
                 .type = KEEL_SETTING_SIZE,
                 .default_value = R"("1GiB")",
                 .help = "The size of one log file. Keel lowers this to a quarter of "
                         "retention_size if it is larger.",
                 .min = min_segment_bytes,
                 .max = 64 * gib},
    keel_setting{.name = "checkpoint_size",
                 .type = KEEL_SETTING_SIZE,
                 .default_value = R"("64MiB")",
                 .help = "How much of the newest log is indexed only in memory. A restart reads "
                         "that part of the log again.",
                 .min = 4 * kib,
                 .max = gib},
    keel_setting{
        .name = "retention",
        .type = KEEL_SETTING_DURATION,
        .help = "Records older than this are deleted, whether or not they were read. If unset, "
                "records are kept for 72h, and unread messages for up to 7 days more.",
        .min = 1,
        .max = unlimited},
    keel_setting{.name = "retention_size",
                 .type = KEEL_SETTING_SIZE,
                 .help = "The oldest records are deleted when the log grows past this size.",
                 .min = min_segment_bytes,
                 .max = unlimited},
    keel_setting{.name = "reserve",
                 .type = KEEL_SETTING_SIZE,
                 .default_value = R"("256MiB")",
                 .help = "How much free disk space sends may not use, so that consumers can keep "
                         "working when the disk is nearly full.",
                 .min = 0,
                 .max = unlimited},
};

}  // namespace

std::span<const keel_setting> Settings::declared() { return settings; }

Settings Settings::read(const Host& host) {
  const std::optional<std::int64_t> retention_ms = host.find_number("retention");
  const std::optional<std::int64_t> retention_bytes = host.find_number("retention_size");
  const std::int64_t segment_bytes =
      std::clamp(retention_bytes.value_or(unlimited) / min_segments_per_log, min_segment_bytes,
                 host.number("segment_size"));
  return {.path = std::string(host.text("path")),
          .sync_flush = host.text("flush") == "sync",
          .flush_interval = std::chrono::milliseconds(host.number("flush_interval")),
          .segment_bytes = static_cast<std::uint64_t>(segment_bytes),
          .checkpoint_bytes = static_cast<std::uint64_t>(host.number("checkpoint_size")),
          .retention_ms = retention_ms.value_or(default_retention_ms),
          .is_retention_set = retention_ms.has_value(),
          .retention_bytes = retention_bytes,
          .reserve_bytes = static_cast<std::uint64_t>(host.number("reserve"))};
}

}  // namespace keel::storage
