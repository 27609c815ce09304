#include "support/plugin_rig.hpp"

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "kernel/clock.hpp"
#include "kernel/config.hpp"
#include "kernel/counters.hpp"
#include "kernel/log.hpp"
#include "kernel/plugin.hpp"
#include "kernel/plugin_host.hpp"
#include "kernel/plugin_path.hpp"

namespace keel::test {
namespace {

template <typename T>
T or_throw(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

class FakeClock final : public kernel::Clock {
 public:
  TimeMs now_ms() const override { return steady_ms_ + steps_ms_; }
  TimeMs steady_ms() const override { return steady_ms_; }
  void advance(std::int64_t milliseconds) { steady_ms_ += milliseconds; }
  void step(std::int64_t milliseconds) { steps_ms_ += milliseconds; }

 private:
  std::atomic<TimeMs> steady_ms_ = 1'767'225'600'000;
  std::atomic<TimeMs> steps_ms_ = 0;
};

class KeptLog final : public kernel::Log {
 public:
  void write(keel_log_level /*level*/, std::string_view line) override {
    const std::scoped_lock lock{mutex_};
    lines_.append(line).push_back('\n');
  }

  std::string lines() const {
    const std::scoped_lock lock{mutex_};
    return lines_;
  }

 private:
  mutable std::mutex mutex_;
  std::string lines_;
};

}  // namespace

struct PluginRig::Parts {
  FakeClock clock;
  KeptLog log;
  kernel::Counters counters;
  std::deque<kernel::PluginHost> hosts;
};

PluginRig::PluginRig() : parts_(std::make_unique<Parts>()) {}
PluginRig::~PluginRig() = default;

const keel_plugin& PluginRig::load(std::string_view table) {
  static std::mutex mutex;
  static std::map<std::string, std::unique_ptr<kernel::Plugin>> loaded;

  const std::scoped_lock lock{mutex};
  auto& plugin = loaded[std::string{table}];
  if (!plugin) {
    const auto id = or_throw(kernel::PluginId::parse(table));
    const auto library = or_throw(kernel::PluginPath{{KEEL_PLUGIN_DIRECTORY}}.find(id));
    plugin = or_throw(kernel::Plugin::load(library, id));
  }
  return plugin->descriptor();
}

Host PluginRig::host(std::span<const keel_setting> settings, std::string_view toml) {
  const auto table = or_throw(kernel::parse_config(toml, "test.toml"));
  const kernel::Facilities facilities{parts_->log, parts_->clock, parts_->counters};
  return parts_->hosts
      .emplace_back("test", or_throw(kernel::Settings::read(settings, table, "test")), facilities)
      .host();
}

void PluginRig::advance(std::int64_t milliseconds) { parts_->clock.advance(milliseconds); }
void PluginRig::step_wall_clock(std::int64_t milliseconds) { parts_->clock.step(milliseconds); }
TimeMs PluginRig::now_ms() const { return parts_->clock.now_ms(); }
std::string PluginRig::log() const { return parts_->log.lines(); }

std::uint64_t PluginRig::counter(std::string_view name) const {
  return parts_->counters.value(name);
}

}  // namespace keel::test
