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
                 .help = "The lowest severity of the lines that Keel writes.",
                 .choices = "debug|info|warning|error"},
    keel_setting{
        .name = "file",
        .type = KEEL_SETTING_TEXT,
        .help =
            "The file that Keel appends its log lines to. If unset, they go to standard error."},
    keel_setting{.name = "format",
                 .type = KEEL_SETTING_TEXT,
                 .default_value = R"("text")",
                 .help = "The format of the lines. With json, each line is an object with time, "
                         "level, source and message.",
                 .choices = "text|json"},
    keel_setting{.name = "audit",
                 .type = KEEL_SETTING_BOOLEAN,
                 .default_value = "true",
                 .help = "Whether to write the audit log, which says who changed what and who was "
                         "refused. The level setting does not affect it."},
    keel_setting{
        .name = "audit_file",
        .type = KEEL_SETTING_TEXT,
        .help =
            "A separate file for the audit log. If unset, its lines go with the other log lines."},
};

static_assert(int{KEEL_LOG_DEBUG} == spdlog::level::debug &&
              int{KEEL_LOG_INFO} == spdlog::level::info &&
              int{KEEL_LOG_WARNING} == spdlog::level::warn &&
              int{KEEL_LOG_ERROR} == spdlog::level::err);

spdlog::sink_ptr open_sink(std::optional<std::string_view> file) {
  if (!file) return std::make_shared<spdlog::sinks::stderr_sink_mt>();
  return std::make_shared<spdlog::sinks::basic_file_sink_mt>(std::string{*file});
}

std::string json_string(std::string_view text, bool as_ascii = false) {
  return nlohmann::json(text).dump(-1, ' ', as_ascii, nlohmann::json::error_handler_t::replace);
}

/// It stays out of spdlog's global registry, so that each node in a process has its own.
class Output {
 public:
  explicit Output(const Settings& settings)
      : is_json_(settings.text("format") == "json"),
        logger_("keel", open_sink(settings.text("file"))),
        audit_logger_("audit", settings.text("audit_file") ? open_sink(settings.text("audit_file"))
                                                           : logger_.sinks().front()) {
    for (spdlog::logger* const one : {&logger_, &audit_logger_}) {
      one->set_pattern(is_json_ ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})"
                                : "%Y-%m-%dT%H:%M:%S.%eZ %-7l %v",
                       spdlog::pattern_time_type::utc);
      one->flush_on(spdlog::level::debug);
    }
    logger_.set_level(spdlog::level::from_str(std::string{settings.text("level").value()}));
    audit_logger_.set_level(settings.number("audit") == 0 ? spdlog::level::off
                                                          : spdlog::level::info);
  }

  /// Values are quoted in both formats, so that no client's text can pass for another field.
  void audit(Log::Fields fields) {
    std::string line = is_json_ ? R"("source":"audit")" : "audit:";
    for (const auto& [name, value] : fields) {
      const std::string quoted = json_string(value, /*as_ascii=*/true);
      line +=
          is_json_ ? fmt::format(R"(,"{}":{})", name, quoted) : fmt::format(" {}={}", name, quoted);
    }
    audit_logger_.info("{}", line);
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
  spdlog::logger audit_logger_;
};

class SpdLog final : public Log {
 public:
  void write(keel_log_level level, std::string_view line) override {
    output_.load()->write(static_cast<spdlog::level::level_enum>(level), line);
  }

  void audit(Fields fields) override { output_.load()->audit(fields); }

  Status reopen(const Settings& settings) override {
    try {
      output_.store(std::make_shared<Output>(settings));
      return {};
    } catch (const spdlog::spdlog_ex& error) {
      return Error{
          Cause::io,
          fmt::format("{}. Set log.file{} to a file that this user may write.", error.what(),
                      settings.text("audit_file") ? ", and log.audit_file," : "")};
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
