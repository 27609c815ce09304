#include "kernel/log.hpp"

#include <fmt/core.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <string>
#include <utility>

#include "kernel/settings.hpp"

namespace keel::kernel {
namespace {

constexpr std::array log_table{
    keel_setting{.name = "level",
                 .type = KEEL_SETTING_TEXT,
                 .default_value = R"("info")",
                 .help = "The least severe lines to write.",
                 .choices = "debug|info|warning|error"},
    keel_setting{.name = "file",
                 .type = KEEL_SETTING_TEXT,
                 .help = "A file to append to. Without it, lines go to standard error."},
};

static_assert(int{KEEL_LOG_DEBUG} == spdlog::level::debug &&
              int{KEEL_LOG_INFO} == spdlog::level::info &&
              int{KEEL_LOG_WARNING} == spdlog::level::warn &&
              int{KEEL_LOG_ERROR} == spdlog::level::err);

/// It stays out of spdlog's global registry, so that each node in a process has its own.
class SpdLog final : public Log {
 public:
  SpdLog(spdlog::sink_ptr sink, std::string_view level) : logger_("keel", std::move(sink)) {
    logger_.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %-7l %v", spdlog::pattern_time_type::utc);
    logger_.set_level(spdlog::level::from_str(std::string{level}));
    logger_.flush_on(spdlog::level::debug);
  }

  void write(keel_log_level level, std::string_view line) override {
    logger_.log(static_cast<spdlog::level::level_enum>(level),
                spdlog::string_view_t{line.data(), line.size()});
  }

 private:
  spdlog::logger logger_;
};

spdlog::sink_ptr open_sink(const Settings& settings) {
  const auto file = settings.text("file");
  if (!file) return std::make_shared<spdlog::sinks::stderr_sink_mt>();
  return std::make_shared<spdlog::sinks::basic_file_sink_mt>(std::string{*file});
}

}  // namespace

std::span<const keel_setting> log_settings() { return log_table; }

Result<std::unique_ptr<Log>> open_log(const Settings& settings) {
  try {
    return {std::make_unique<SpdLog>(open_sink(settings), settings.text("level").value())};
  } catch (const spdlog::spdlog_ex& error) {
    return Error{Cause::io,
                 fmt::format("{}. Set log.file to a file that this user may write.", error.what())};
  }
}

}  // namespace keel::kernel
