#include "broker/hosting/compiled_filter.hpp"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <optional>

#include "broker/hosting/hosted_plugin.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/queue_keys.hpp"
#include "compression/decompress.hpp"

namespace keel::broker {
namespace {

constexpr TimeMs failure_log_interval_ms = 10'000;

/// What stands behind a keel_message.
struct MessageView {
  [[gnu::flatten]] explicit MessageView(const Message& examined) : message(examined) {
    for (std::string_view rest = message.properties; const auto next = next_property(rest);) {
      properties.emplace_back() = *next;  // Unlike push_back, this keeps it in registers.
    }
  }

  /// As `find_property`, but splitting the text is a quarter of a scan's work, so it is done once.
  keel_bytes find(std::string_view name) const {
    const auto last =
        std::ranges::find(properties.rbegin(), properties.rend(), name, &Property::name);
    return to_bytes(last == properties.rend() ? std::string_view{} : last->value);
  }

  static int property(void* self, keel_bytes name, keel_bytes* value) noexcept {
    *value = static_cast<MessageView*>(self)->find(to_view(name));
    return value->size == 0 ? 0 : 1;
  }

  static int body(void* self, keel_bytes* body) noexcept {
    auto& [message, properties, decompressed] = *static_cast<MessageView*>(self);
    if ((message.system_flags & system_flag::compressed) == 0) {
      *body = to_bytes(message.body);
      return 1;
    }
    if (!decompressed) decompressed = compression::decompress(message);
    if (!decompressed) return 0;
    *body = to_bytes(*decompressed);
    return 1;
  }

  const Message& message;
  absl::InlinedVector<Property, 16> properties;
  std::optional<std::string> decompressed;
};

}  // namespace

CompiledFilter::CompiledFilter(const HostedPlugin& plugin, void* compiled)
    : plugin_(plugin), table_(table_of<keel_filter>(plugin)), compiled_(compiled) {
  if (table_.tags == nullptr) return;
  const keel_bytes* tags = nullptr;
  const std::size_t count = table_.tags(compiled_, &tags);
  for (const keel_bytes tag : std::span{tags, count}) tag_hashes_.push_back(tag_hash(to_view(tag)));
  std::ranges::sort(tag_hashes_);
}

CompiledFilter::~CompiledFilter() { table_.destroy(compiled_); }

Result<bool> CompiledFilter::matches(const Message& message) {
  MessageView examined{message};
  const keel_message candidate{.struct_size = sizeof(keel_message),
                               .self = &examined,
                               .topic = to_bytes(message.topic),
                               .tag = examined.find(property::tag),
                               .keys = examined.find(property::keys),
                               .property = MessageView::property,
                               .body = MessageView::body};
  keel_error error;
  error.text[0] = '\0';

  const std::scoped_lock lock{mutex_};
  // Reading the clock costs more than most matches, so one call stands for many.
  constexpr std::uint32_t calls_per_sample = 64;
  const bool is_timed = calls_++ % calls_per_sample == 0;
  const auto start = is_timed ? CallMeter::Clock::now() : CallMeter::Clock::time_point{};
  const keel_verdict verdict = table_.match(compiled_, &candidate, &error);
  meter_.add(1, is_timed ? (CallMeter::Clock::now() - start) * std::min(calls_, calls_per_sample)
                         : std::chrono::nanoseconds{});
  if (verdict == KEEL_VERDICT_DELIVER) return true;
  if (verdict == KEEL_VERDICT_SKIP) return false;
  return report_failure(message, error);
}

Error CompiledFilter::report_failure(const Message& message, const keel_error& error) {
  Error failure = fail(Cause::internal,
                       "filter \"{}\" failed on offset {} of queue {} of topic \"{}\": {}. The "
                       "queue waits there until the filter or the subscription is changed.",
                       plugin_.descriptor->name, message.offset, message.queue_id, message.topic,
                       reason_in(error));
  const Host& host = plugin_.host;
  meter_.add_error();
  failures_of(plugin_).add();
  if (host.now_ms() >= quiet_until_) {
    quiet_until_ = host.now_ms() + failure_log_interval_ms;
    host.error(failure.message);
  }
  return failure;
}

}  // namespace keel::broker
