#include "kernel/log.hpp"

#include <fmt/core.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <string>
#include <utility>

#include <atomic>
#include <nlohmann/json.hpp>

#include "common/text.hpp"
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
    keel_setting{.name = "format",
                 .type = KEEL_SETTING_TEXT,
                 .default_value = R"("text")",
                 .help = "With json, each line is an object with time, level, source and message.",
                 .choices = "text|json"},
};

static_assert(int{KEEL_LOG_DEBUG} == spdlog::level::debug &&
              int{KEEL_LOG_INFO} == spdlog::level::info &&
              int{KEEL_LOG_WARNING} == spdlog::level::warn &&
              int{KEEL_LOG_ERROR} == spdlog::level::err);

spdlog::sink_ptr open_sink(const Settings& settings) {
  const auto file = settings.text("file");
  if (!file) return std::make_shared<spdlog::sinks::stderr_sink_mt>();
  return std::make_shared<spdlog::sinks::basic_file_sink_mt>(std::string{*file});
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// It stays out of spdlog's global registry, so that each node in a process has its own.
class Output {
 public:
  explicit Output(const Settings& settings)
      : is_json_(settings.text("format") == "json"), logger_("keel", open_sink(settings)) {
    logger_.set_pattern(is_json_ ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})"
                                 : "%Y-%m-%dT%H:%M:%S.%eZ %-7l %v",
                        spdlog::pattern_time_type::utc);
    logger_.set_level(spdlog::level::from_str(std::string{settings.text("level").value()}));
    logger_.flush_on(spdlog::level::debug);
  }

  void write(spdlog::level::level_enum level, std::string_view line) {
    if (!is_json_) return logger_.log(level, "{}", line);
    const std::string_view source = take_until(line, ':');
    logger_.log(level, R"("source":{},"message":{})", json_string(source),
                json_string(line.substr(line.empty() ? 0 : 1)));
  }

 private:
  const bool is_json_;
  spdlog::logger logger_;
};

class SpdLog final : public Log {
 public:
  void write(keel_log_level level, std::string_view line) override {
    output_.load()->write(static_cast<spdlog::level::level_enum>(level), line);
  }

  Status reopen(const Settings& settings) override {
    try {
      output_.store(std::make_shared<Output>(settings));
      return {};
    } catch (const spdlog::spdlog_ex& error) {
      return Error{Cause::io, fmt::format("{}. Set log.file to a file that this user may write.",
                                          error.what())};
    }
  }

 private:
  std::atomic<std::shared_ptr<Output>> output_;
};

}  // namespace

std::span<const keel_setting> log_settings() { return log_table; }

Result<std::unique_ptr<Log>> open_log(const Settings& settings) {
  auto log = std::make_unique<SpdLog>();
  if (const Status opened = log->reopen(settings); !opened) return opened.error();
  return {std::move(log)};
}

}  // namespace keel::kernel
