// [interceptor.quota]: limits the messages and bytes a second of each user or each topic.
//
// Each has a token bucket that holds one second's worth. Only the first message of a batch is
// judged, and all are charged, so a batch passes whole and may leave the bucket in debt.

#include <algorithm>
#include <array>
#include <cmath>
#include <keel/interceptor.hpp>
#include <list>
#include <map>
#include <optional>
#include <string>

namespace keel::quota {
namespace {

constexpr std::size_t max_buckets = 100'000;
/// A send is intercepted before its topic's name is checked. No valid name is longer than this.
constexpr std::size_t max_name_bytes = 255;

/// The tokens of one kind. They are counted in thousandths, so each millisecond adds a whole
/// number of them.
class Tokens {
 public:
  /// With no rate, there are always enough.
  explicit Tokens(std::optional<std::int64_t> per_second)
      : rate_(static_cast<double>(per_second.value_or(0))), thousandths_(rate_ * 1'000) {}

  void refill(TimeMs elapsed_ms) {
    thousandths_ =
        std::min(rate_ * 1'000, thousandths_ + (rate_ * static_cast<double>(elapsed_ms)));
  }

  void take(std::size_t count) { thousandths_ -= static_cast<double>(count) * 1'000; }

  /// How long it takes until there is a whole token.
  TimeMs wait_ms() const {
    if (rate_ == 0 || thousandths_ >= 1'000) return 0;
    return static_cast<TimeMs>(std::ceil((1'000 - thousandths_) / rate_));
  }

 private:
  double rate_;
  double thousandths_;
};

struct Bucket {
  std::string name;
  TimeMs filled_at = 0;
  Tokens messages;
  Tokens bytes;
};

class QuotaInterceptor {
 public:
  static constexpr bool has_bounded_cost = true;

  static Result<QuotaInterceptor> create(Host host) {
    if (host.find_number("messages") || host.find_number("bytes")) return QuotaInterceptor{host};
    return Error{Cause::invalid_argument,
                 R"(it limits nothing. Set messages = 1000, or bytes = "10MiB", or both.)"};
  }

  Status intercept(const Send& send) {
    Bucket& bucket =
        bucket_of((is_per_user_ ? send.user() : send.topic()).substr(0, max_name_bytes));
    if (send.batch_index() == 0) {
      const TimeMs now = host_.steady_ms();
      bucket.messages.refill(now - bucket.filled_at);
      bucket.bytes.refill(now - bucket.filled_at);
      bucket.filled_at = now;
      if (bucket.messages.wait_ms() > 0 || bucket.bytes.wait_ms() > 0) return refusal(bucket);
    }
    bucket.messages.take(1);
    bucket.bytes.take(send.size());
    return {};
  }

 private:
  explicit QuotaInterceptor(Host host) : host_(host) {}

  /// Makes a full one for a new name, in the place of the one that has been unused for longest.
  Bucket& bucket_of(std::string_view name) {
    if (const auto found = by_name_.find(name); found != by_name_.end()) {
      by_last_use_.splice(by_last_use_.end(), by_last_use_, found->second);
      return *found->second;
    }
    if (by_name_.size() == max_buckets) {
      by_name_.erase(by_last_use_.front().name);
      by_last_use_.pop_front();
    }
    const auto added = by_last_use_.insert(
        by_last_use_.end(),
        {std::string{name}, host_.steady_ms(), Tokens{messages_}, Tokens{bytes_}});
    by_name_.emplace(added->name, added);
    return *added;
  }

  Error refusal(const Bucket& bucket) const {
    std::string sender = (is_per_user_ ? "user \"" : "topic \"") + bucket.name + '"';
    if (is_per_user_ && bucket.name.empty()) sender = "this node, which has no users,";
    const bool is_by_bytes = bucket.bytes.wait_ms() > bucket.messages.wait_ms();
    const TimeMs wait_ms = (is_by_bytes ? bucket.bytes : bucket.messages).wait_ms();
    return slow_down(sender + " is over its quota of " +
                     std::to_string((is_by_bytes ? bytes_ : messages_).value_or(0)) +
                     (is_by_bytes ? " bytes" : " messages") + " a second. Send again in " +
                     std::to_string(wait_ms) + " ms.");
  }

  Host host_;
  bool is_per_user_ = host_.text("per") == "user";
  std::optional<std::int64_t> messages_ = host_.find_number("messages");
  std::optional<std::int64_t> bytes_ = host_.find_number("bytes");
  std::list<Bucket> by_last_use_;
  /// A tree, because a hash table would pause to grow, and clients choose the names.
  std::map<std::string_view, std::list<Bucket>::iterator> by_name_;
};

constexpr auto settings = std::to_array<keel_setting>({
    {"per", KEEL_SETTING_TEXT, R"("topic")", "Whether each topic or each user has its own quota.",
     "topic|user"},
    {"messages", KEEL_SETTING_INTEGER, nullptr,
     "The most messages per second. If unset, there is no limit.", nullptr, 1, 1'000'000'000},
    {"bytes", KEEL_SETTING_SIZE, nullptr,
     "The most bytes of bodies and properties per second, counted as they were sent. If unset, "
     "there is no limit.",
     nullptr, 1, std::int64_t{1} << 40},
});

}  // namespace
}  // namespace keel::quota

const keel_plugin* keel_plugin_entry() {
  return keel::interceptor_plugin<keel::quota::QuotaInterceptor>(
      {.name = "quota",
       .version = KEEL_VERSION,
       .summary = "Limits the messages and bytes sent per second, for each topic or each user.",
       .settings = keel::quota::settings});
}
