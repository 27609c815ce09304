#include "broker/hosting/interceptor.hpp"

#include <keel/names.hpp>
#include <thread>

#include "broker/hosting/message_access.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"
#include "common/ip_text.hpp"
#include "common/name_patterns.hpp"
#include "common/system_topics.hpp"

namespace keel::broker {
namespace {

/// What stands behind a keel_send.
struct SendView : MessageAccess {
  static SendView& of(void* self) {
    return *static_cast<SendView*>(static_cast<MessageAccess*>(self));
  }

  static keel_bytes address(void* self) noexcept {
    SendView& view = of(self);
    if (!view.origin.forwarded_address.empty()) return to_bytes(view.origin.forwarded_address);
    if (view.ip.empty() && view.origin.address != nullptr) view.ip = ip_text(*view.origin.address);
    return to_bytes(view.ip);
  }

  static int property(void* self, keel_bytes name, keel_bytes* value) noexcept {
    *value = to_bytes(find_property(of(self).message.properties, to_view(name)));
    return value->size == 0 ? 0 : 1;
  }

  static int set_property(void* self, keel_bytes given_name, keel_bytes given_value) noexcept {
    const std::string_view name = to_view(given_name);
    const std::string_view value = to_view(given_value);
    // The producer and the protocols rely on these three as they were sent.
    const bool is_fixed = name == keel::property::unique_key ||
                          name == keel::property::transactional ||
                          name == keel::property::producer_group;
    const auto has_separator = [](std::string_view text) {
      return text.find_first_of("\1\2") != std::string_view::npos;
    };
    if (name.empty() || is_fixed || has_separator(name) || has_separator(value)) return 0;

    SendView& view = of(self);
    std::string edited;
    for (std::string_view rest = view.edited ? *view.edited : view.message.properties;
         const auto next = keel::next_property(rest);) {
      if (next->name != name) append_property(edited, next->name, next->value);
    }
    if (!value.empty()) append_property(edited, name, value);
    view.edited = std::move(edited);
    return 1;
  }

  const SendOrigin& origin;
  std::string ip = {};
  std::optional<std::string> edited = {};
};

}  // namespace

Message InterceptedSends::message(std::size_t index) const {
  Message message = messages[index].message;
  if (!edited_properties.empty() && edited_properties[index])
    message.properties = *edited_properties[index];
  return message;
}

void InterceptedSends::refuse(std::size_t first, std::size_t end, const Error& error) {
  checks.resize(messages.size());
  std::ranges::fill(std::span{checks}.subspan(first, end - first), Status{error});
}

Interceptor::Interceptor(SharedWorkers workers, std::shared_ptr<void> instance)
    : workers_(std::move(workers)), instance_(std::move(instance)) {
  for (const std::string_view pattern : plugin_.host.texts("topics")) topics_.emplace_back(pattern);
  const auto is_exception = [](const std::string& pattern) { return pattern.starts_with('!'); };
  if (!topics_.empty() && std::ranges::all_of(topics_, is_exception)) topics_.emplace_back("*");
  if (has_bounded_cost()) watch_.emplace(*workers_, "intercept", "a send").pause();
}

bool Interceptor::covers(std::string_view topic) const {
  // A retry has been seen before, and a reply has reached its requester before it is stored.
  if (topic.starts_with(retry_prefix) || topic.ends_with(reply_topic_suffix)) return false;
  return topics_.empty() || matches_patterns(topics_, std::string{topic});
}

/// One thread's right to call the plugin. It is no mutex, because a network thread must not wait
/// for a call that is stuck.
class Interceptor::Turn {
 public:
  explicit Turn(Interceptor& owner) : owner_(owner), health_(owner.workers_->health()) {
    while (health_ && owner_.is_in_use_.exchange(true, std::memory_order_acquire)) {
      std::this_thread::yield();
      health_ = owner_.workers_->health();
    }
    if (health_ && owner_.watch_) owner_.watch_->resume();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (!health_) return;
    if (owner_.watch_) owner_.watch_->pause();
    owner_.is_in_use_.store(false, std::memory_order_release);
  }

  /// With an error, the turn was not granted.
  const Status& health() const { return health_; }

 private:
  Interceptor& owner_;
  Status health_;
};

void Interceptor::apply(InterceptedSends& sends) {
  const Turn turn{*this};
  const Status& usable = turn.health();
  // Reading the clock costs more than most calls, so one turn stands for several.
  constexpr std::uint32_t turns_per_sample = 16;
  const bool is_timed = usable && turns_++ % turns_per_sample == 0;
  const auto start = is_timed ? CallMeter::Clock::now() : CallMeter::Clock::time_point{};

  std::uint64_t calls = 0;
  for (std::size_t first = 0, end = 0; first < sends.messages.size(); first = end) {
    for (end = first + 1; end < sends.messages.size() && sends.messages[end].continues_batch;)
      ++end;
    if ((!sends.checks.empty() && !sends.checks[first]) ||
        !covers(sends.messages[first].message.topic))
      continue;
    if (!usable) sends.refuse(first, end, usable.error());
    for (std::size_t index = first; usable && index < end; ++index) {
      ++calls;
      const Status accepted = call(sends, index, static_cast<std::uint32_t>(index - first));
      if (accepted) continue;
      sends.refuse(first, end, accepted.error());
      break;
    }
  }
  meter_.add(calls, is_timed
                        ? (CallMeter::Clock::now() - start) * std::min(turns_, turns_per_sample)
                        : std::chrono::nanoseconds{});
}

// Flattened, since each further function call shows in the cost of a send.
[[gnu::flatten]] Status Interceptor::call(InterceptedSends& sends, std::size_t index,
                                          std::uint32_t batch_index) {
  const Message& sent = sends.messages[index].message;
  // This is no std::optional, because GCC would clear all of that for each message.
  std::unique_ptr<const Message> edited;
  if (!sends.edited_properties.empty() && sends.edited_properties[index])
    edited = std::make_unique<const Message>(sends.message(index));
  SendView view{{edited ? *edited : sent}, sends.origins[index]};
  const keel_send send{.struct_size = sizeof(keel_send),
                       .self = static_cast<MessageAccess*>(&view),
                       .topic = to_bytes(sent.topic),
                       .user = to_bytes(view.origin.user),
                       .size = sent.body.size() + sent.properties.size(),
                       .batch_index = batch_index,
                       .address = SendView::address,
                       .property = SendView::property,
                       .next_property = SendView::next_property,
                       .body = SendView::body,
                       .set_property = SendView::set_property};
  keel_error error;
  error.text[0] = '\0';
  keel_admission admission = KEEL_ADMISSION_FAILED;
  {
    const WatchedCall watched{{plugin_.descriptor, "intercept", sent.topic}};
    admission = table_.intercept(instance_.get(), &send, &error);
  }
  if (admission != KEEL_ADMISSION_ACCEPT) return refusal(admission, error);
  if (!view.edited) return {};
  sends.edited_properties.resize(sends.messages.size());
  sends.edited_properties[index] = std::move(view.edited);
  return {};
}

[[gnu::noinline]] Error Interceptor::refusal(keel_admission admission, const keel_error& error) {
  constexpr TimeMs log_interval_ms = 10'000;
  if (admission == KEEL_ADMISSION_REFUSE || admission == KEEL_ADMISSION_SLOW_DOWN) {
    refusals_.add();
    return fail(admission == KEEL_ADMISSION_REFUSE ? Cause::invalid_message : Cause::busy,
                "[{}] refuses the send: {}", title_of(plugin_), reason_in(error));
  }
  meter_.add_error();
  failures_of(plugin_).add();
  Error failure = fail(Cause::internal, "[{}] failed, so the send is refused: {}",
                       title_of(plugin_), reason_in(error));
  if (const TimeMs now = plugin_.host.steady_ms(); now >= quiet_until_) {
    quiet_until_ = now + log_interval_ms;
    plugin_.host.error(failure.message);
  }
  return failure;
}

}  // namespace keel::broker
