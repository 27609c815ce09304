#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <keel/bytes.hpp>
#include <random>
#include <string>

#include "cli/bench/workloads.hpp"
#include "remoting/json_writer.hpp"

#include <keel/names.hpp>

namespace keel::cli {
namespace {

constexpr int opaque_digits = 7;
constexpr int counter_digits = 16;

/// Half of a unique key, so that separate runs do not repeat each other's.
std::string random_key_prefix() {
  std::random_device random;
  return fmt::format("{:08X}{:08X}", random(), random());
}

std::string random_body(std::size_t size) {
  std::minstd_rand random{std::random_device{}()};
  std::string body(size, '\0');
  std::generate(body.begin(), body.end(), [&] { return static_cast<char>('a' + random() % 26); });
  return body;
}

/// Written here, not by FrameWriter, so that the broker parses Java's members in Java's order.
std::string java_header(const BenchOptions& options, std::string_view broker,
                        std::string_view key) {
  std::string properties = fmt::format("UNIQ_KEY\1{}\2WAIT\1true\2TAGS\1TagA\2", key);
  if (options.delay) properties += fmt::format("TIMER_DELAY_MS\1{}\2", options.delay->count());
  if (options.is_numbered) properties += "n\001100\2";
  if (options.lite_topics > 0) properties += "__LITE_TOPIC\1session-00000000\2";
  const std::string queue(std::to_string(options.queues - 1).size(), '0');
  std::string header;
  remoting::JsonWriter json{header};
  json.begin_object().member("code", static_cast<int>(remoting::RequestCode::send_v2));
  json.key("extFields").begin_object();
  json.member("a", "keel-bench-producer").member("b", options.topic).member("c", auto_create_model);
  json.member("d", "4").member("e", queue).member("f", "0").member("g", std::to_string(now_ms()));
  json.member("h", "0").member("i", properties);
  json.member("j", "0").member("k", "false").member("m", "false").member("n", broker);
  json.end_object();
  json.member("flag", 0).member("language", "JAVA").member("opaque", first_bench_opaque);
  json.member("serializeTypeCurrentRPC", "JSON").member("version", remoting::protocol_version);
  json.end_object();
  return header;
}

/// Writes the number backwards from `end`, over zeros.
void overwrite_digits(char* end, std::uint64_t number, unsigned base) {
  for (; number != 0; number /= base) *--end = "0123456789ABCDEF"[number % base];
}

/// The generator shares the machine with the broker, so it encodes one frame and then only
/// overwrites the digits that differ between messages.
class SendWorkload final : public Workload {
 public:
  SendWorkload(const BenchOptions& options, const BenchTarget& target) : options_(options) {
    const std::string key_prefix = random_key_prefix();
    const std::string header =
        java_header(options, target.broker_name, key_prefix + std::string(counter_digits, '0'));
    const std::size_t size_of_rest = sizeof(std::uint32_t) + header.size() + options.body_size;
    append_big_endian<std::uint32_t>(frame_, static_cast<std::uint32_t>(size_of_rest));
    append_sized<std::uint32_t>(frame_, header);  // The top byte, 0, means JSON.
    frame_ += random_body(options.body_size);

    const auto after = [this](std::string_view text) { return frame_.find(text) + text.size(); };
    queue_end_ = frame_.find('"', after(R"("e":")"));
    if (options.is_numbered) number_end_ = after(R"(\u0002n\u0001100)");
    if (options.lite_topics > 0) lite_topic_end_ = after("session-00000000");
    counter_at_ = after(key_prefix);
    opaque_at_ = after(R"("opaque":)");
  }

  int lanes() const override { return options_.connections * options_.in_flight; }

  bool write_request(int lane, std::string& out) override {
    if (options_.count != 0 && sent_ == options_.count) return false;
    out += frame_;
    char* const frame = &out[out.size() - frame_.size()];

    overwrite_digits(frame + queue_end_, sent_ % options_.queues, 10);
    if (options_.is_numbered)
      overwrite_digits(frame + number_end_, sent_ / options_.queues % 100, 10);
    if (options_.lite_topics > 0)
      overwrite_digits(frame + lite_topic_end_, sent_ % options_.lite_topics, 10);
    std::to_chars(frame + opaque_at_, frame + opaque_at_ + opaque_digits,
                  first_bench_opaque + lane);
    overwrite_digits(frame + counter_at_ + counter_digits, sent_, 16);
    ++sent_;
    return true;
  }

  Result<Outcome> read_reply(int /*lane*/, const remoting::Command& reply) override {
    if (reply.response_code() != remoting::ResponseCode::success) return Outcome{.refused = true};
    return Outcome{.messages = 1, .body_bytes = options_.body_size};
  }

 private:
  BenchOptions options_;
  std::string frame_;
  std::size_t queue_end_ = 0;
  std::size_t number_end_ = 0;
  std::size_t lite_topic_end_ = 0;
  std::size_t counter_at_ = 0;
  std::size_t opaque_at_ = 0;
  std::uint64_t sent_ = 0;
};

}  // namespace

std::unique_ptr<Workload> make_send_workload(const BenchOptions& options,
                                             const BenchTarget& target) {
  return std::make_unique<SendWorkload>(options, target);
}

}  // namespace keel::cli
