#include "broker/hosting/compiled_filter.hpp"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <optional>

#include "broker/hosting/filter_calls.hpp"
#include "broker/hosting/hosted_plugin.hpp"
#include "broker/hosting/message_access.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/queue_keys.hpp"
#include "common/property_scan.hpp"

namespace keel::broker {
namespace {

constexpr TimeMs failure_log_interval_ms = 10'000;

// For a plugin that does not say what a compiled expression takes.
constexpr std::size_t estimated_fixed_bytes = 2'048;
constexpr std::size_t estimated_bytes_per_byte = 32;

/// What stands behind a keel_message.
struct MessageView : MessageAccess {
  [[gnu::flatten]] MessageView(const Message& examined, std::size_t calls)
      : MessageAccess{examined}, verdicts(calls) {
    for_each_property(message.properties, [this](const Property& next) {
      properties.emplace_back() = next;  // Unlike push_back, this keeps it in registers.
      if (next.name == property::tag) tag = next.value;
      if (next.name == property::keys) keys = next.value;
    });
  }

  /// As `find_property`, but splitting the text is a quarter of a scan's work, so it is done once.
  keel_bytes find(std::string_view name) const {
    const auto last =
        std::ranges::find(properties.rbegin(), properties.rend(), name, &Property::name);
    return to_bytes(last == properties.rend() ? std::string_view{} : last->value);
  }

  /// Empty, with `wanted_call` set, until that call has been made.
  keel_bytes verdict_of(std::string_view index_text) {
    const auto index = parse_number<std::size_t>(index_text);
    if (!index || *index >= verdicts.size()) return {};
    if (verdicts[*index].empty() && !wanted_call) wanted_call = index;
    return to_bytes(verdicts[*index]);
  }

  static int property(void* self, keel_bytes given, keel_bytes* value) noexcept {
    auto& view = *static_cast<MessageView*>(static_cast<MessageAccess*>(self));
    const std::string_view name = to_view(given);
    const bool is_call = !view.verdicts.empty() && name.starts_with(call_property_prefix);
    *value = is_call ? view.verdict_of(name.substr(call_property_prefix.size())) : view.find(name);
    return value->size == 0 ? 0 : 1;
  }

  std::string_view tag;
  std::string_view keys;
  absl::InlinedVector<Property, 16> properties;
  /// For each call of another filter: "true", "false", or empty.
  std::vector<std::string_view> verdicts;
  std::optional<std::size_t> wanted_call;
};

}  // namespace

CompiledFilter::CompiledFilter(SharedWorkers workers, FilterExpression source,
                               std::size_t prefix_bytes, std::shared_ptr<FilterMemory> memory,
                               Calls calls)
    : workers_(std::move(workers)),
      source_(std::move(source)),
      expression_(std::string_view{source_.text}.substr(prefix_bytes)),
      subject_(fmt::format("the expression \"{:.200}\"", expression_)),
      memory_(std::move(memory)),
      called_(std::move(calls)) {
  for (const SharedFilter& one : called_.filters) {
    if (one->has_bounded_cost()) continue;
    has_bounded_cost_ = false;
    runner_ = one->runner();
  }
  set_charged_bytes(estimated_fixed_bytes + (estimated_bytes_per_byte * expression_.size()));
}

CompiledFilter::~CompiledFilter() {
  set_charged_bytes(0);
  if (compiled_ == nullptr) return;
  const auto destroy = [workers = workers_, compiled = compiled_] {
    const WatchedCall call{{workers->plugin().descriptor, "destroy"}};
    table_of<keel_filter>(workers->plugin()).destroy(compiled);
  };
  table_.has_bounded_cost != 0 ? destroy() : workers_->dispose({compiled_, subject_, destroy});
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

  for (const SharedFilter& one : called_.filters) {
    outcome_ = one->compile();
    if (outcome_) continue;
    is_compiled_.store(true);
    return outcome_;
  }

  keel_error error{};
  std::span<const keel_bytes> tags;
  std::size_t bytes = charged_bytes_;
  {
    std::optional<WatchedInlineWork> watched;
    if (may_run_inline()) watched.emplace(*workers_, "create", subject_);
    const WatchedCall call{{plugin_.descriptor, "create"}};
    const std::string_view text = called_.filters.empty() ? expression_ : called_.text;
    compiled_ = table_.create(&plugin_.host.table(), to_bytes(text), &error);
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

Status CompiledFilter::status() const { return was_refused() ? outcome_ : runner_->health(); }

void CompiledFilter::run_on_worker(std::function<void()> run, std::function<void(Status)> done) {
  runner_->run({this, subject_, std::move(run), std::move(done)});
}

CompiledFilter::Matcher::~Matcher() {
  if (calls_ > 0) filter_.meter_.add(calls_, time_);
}

Result<bool> CompiledFilter::Matcher::matches(const Message& message) {
  MessageView view{message, filter_.called_.filters.size()};
  const keel_message candidate{.struct_size = sizeof(keel_message),
                               .self = static_cast<MessageAccess*>(&view),
                               .topic = to_bytes(message.topic),
                               .tag = to_bytes(view.tag),
                               .keys = to_bytes(view.keys),
                               .property = MessageView::property,
                               .body = MessageView::body,
                               .group = to_bytes(group_),
                               .queue_id = message.queue_id,
                               .attempt = std::clamp(message.reconsume_times, 0, INT32_MAX - 1) + 1,
                               .offset = message.offset,
                               .born_ms = message.born_time,
                               .stored_ms = message.store_time,
                               .next_property = MessageView::next_property};
  // A call is made only once the expression has come to it, and never inside another plugin's call.
  while (true) {
    Result<bool> verdict = ask_plugin(candidate, message);
    const std::optional<std::size_t> call = std::exchange(view.wanted_call, std::nullopt);
    if (!verdict || !call) return verdict;
    verdict = Matcher{*filter_.called_.filters[*call], group_}.matches(message);
    if (!verdict) return verdict;
    view.verdicts[*call] = *verdict ? "true" : "false";
  }
}

Result<bool> CompiledFilter::Matcher::ask_plugin(const keel_message& candidate,
                                                 const Message& message) {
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
