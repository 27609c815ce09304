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

// For a plugin that does not say what a compiled expression takes.
constexpr std::size_t estimated_fixed_bytes = 2'048;
constexpr std::size_t estimated_bytes_per_byte = 32;

/// What stands behind a keel_message.
struct MessageView {
  [[gnu::flatten]] explicit MessageView(const Message& examined) : message(examined) {
    for (std::string_view rest = message.properties; const auto next = next_property(rest);) {
      properties.emplace_back() = *next;  // Unlike push_back, this keeps it in registers.
      if (next->name == property::tag) tag = next->value;
      if (next->name == property::keys) keys = next->value;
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
    const Message& message = static_cast<MessageView*>(self)->message;
    auto& decompressed = static_cast<MessageView*>(self)->decompressed;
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
  std::string_view tag;
  std::string_view keys;
  absl::InlinedVector<Property, 16> properties;
  std::optional<std::string> decompressed;
};

}  // namespace

CompiledFilter::CompiledFilter(SharedWorkers workers, FilterExpression source,
                               std::size_t prefix_bytes, std::shared_ptr<FilterMemory> memory)
    : workers_(std::move(workers)),
      source_(std::move(source)),
      expression_(std::string_view{source_.text}.substr(prefix_bytes)),
      subject_(fmt::format("the expression \"{:.200}\"", expression_)),
      memory_(std::move(memory)) {
  set_charged_bytes(estimated_fixed_bytes + (estimated_bytes_per_byte * expression_.size()));
}

CompiledFilter::~CompiledFilter() {
  set_charged_bytes(0);
  if (compiled_ == nullptr) return;
  const auto destroy = [workers = workers_, compiled = compiled_] {
    const WatchedCall call{{workers->plugin().descriptor, "destroy"}};
    table_of<keel_filter>(workers->plugin()).destroy(compiled);
  };
  has_bounded_cost() ? destroy() : workers_->dispose({compiled_, subject_, destroy});
}

void CompiledFilter::set_charged_bytes(std::size_t bytes) {
  for (MemoryBudget* budget : {memory_->whole.get(), &memory_->share}) {
    budget->charge(bytes);
    budget->release(charged_bytes_);
  }
  charged_bytes_ = bytes;
}

Status CompiledFilter::compile() {
  if (is_compiled()) return outcome_;
  const std::scoped_lock lock{mutex_};
  if (is_compiled()) return outcome_;

  keel_error error{};
  std::span<const keel_bytes> tags;
  std::size_t bytes = charged_bytes_;
  {
    std::optional<WatchedInlineWork> watched;
    if (may_run_inline()) watched.emplace(*workers_, "create", subject_);
    const WatchedCall call{{plugin_.descriptor, "create"}};
    compiled_ = table_.create(&plugin_.host.table(), to_bytes(expression_), &error);
    if (compiled_ != nullptr && table_.tags != nullptr) {
      const keel_bytes* first = nullptr;
      const std::size_t count = table_.tags(compiled_, &first);
      tags = {first, count};
    }
    if (compiled_ != nullptr && table_.memory_bytes != nullptr) {
      bytes = std::min(table_.memory_bytes(compiled_), memory_->share.limit());
    }
  }
  set_charged_bytes(bytes);
  for (const keel_bytes tag : tags) tag_hashes_.push_back(tag_hash(to_view(tag)));
  std::ranges::sort(tag_hashes_);
  if (compiled_ == nullptr) {
    outcome_ = fail(Cause::invalid_filter, "filter \"{}\" refuses \"{:.200}\": {}",
                    plugin_.descriptor->name, expression_, reason_in(error));
  }
  is_compiled_.store(true);
  return outcome_;
}

void CompiledFilter::when_compiled(std::function<void(Status)> done) {
  if (is_compiled()) return done(status());
  const SharedFilter self = shared_from_this();
  run_on_worker(
      [self] { std::ignore = self->compile(); },
      [self, done = std::move(done)](const Status& ran) { done(ran ? self->status() : ran); });
}

Status CompiledFilter::status() const { return was_refused() ? outcome_ : workers_->health(); }

void CompiledFilter::run_on_worker(std::function<void()> run, std::function<void(Status)> done) {
  workers_->run({this, subject_, std::move(run), std::move(done)});
}

CompiledFilter::Matcher::~Matcher() {
  if (calls_ > 0) filter_.meter_.add(calls_, time_);
}

Result<bool> CompiledFilter::Matcher::matches(const Message& message) {
  MessageView view{message};
  const keel_message candidate{.struct_size = sizeof(keel_message),
                               .self = &view,
                               .topic = to_bytes(message.topic),
                               .tag = to_bytes(view.tag),
                               .keys = to_bytes(view.keys),
                               .property = MessageView::property,
                               .body = MessageView::body};
  keel_error error;
  error.text[0] = '\0';

  // Reading the clock costs more than most matches, so one call stands for many.
  constexpr std::uint32_t calls_per_sample = 64;
  const bool is_timed = filter_.calls_++ % calls_per_sample == 0;
  const auto start = is_timed ? CallMeter::Clock::now() : CallMeter::Clock::time_point{};
  keel_verdict verdict = KEEL_VERDICT_FAILED;
  {
    const WatchedCall call{
        {filter_.plugin_.descriptor, "match", message.topic, message.queue_id, message.offset}};
    verdict = filter_.table_.match(filter_.compiled_, &candidate, &error);
  }
  ++calls_;
  if (is_timed) {
    time_ += (CallMeter::Clock::now() - start) * std::min(filter_.calls_, calls_per_sample);
  }

  if (verdict == KEEL_VERDICT_DELIVER) return true;
  if (verdict == KEEL_VERDICT_SKIP) return false;
  return filter_.report_failure(message, error);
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
  if (host.steady_ms() >= quiet_until_) {
    quiet_until_ = host.steady_ms() + failure_log_interval_ms;
    host.error(failure.message);
  }
  return failure;
}

}  // namespace keel::broker
