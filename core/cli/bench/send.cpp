#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <keel/bytes.hpp>
#include <random>
#include <string>

#include "cli/bench/workloads.hpp"
#include "remoting/json_writer.hpp"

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
std::string java_header(std::string_view topic, std::string_view broker, std::string_view key) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const auto born_ms = std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
  std::string header;
  remoting::JsonWriter json{header};
  json.begin_object().member("code", static_cast<int>(remoting::RequestCode::send_v2));
  json.key("extFields").begin_object();
  json.member("a", "keel-bench-producer").member("b", topic).member("c", "TBW102");
  json.member("d", "4").member("e", "0").member("f", "0").member("g", std::to_string(born_ms));
  json.member("h", "0").member("i", fmt::format("UNIQ_KEY\1{}\2WAIT\1true\2TAGS\1TagA\2", key));
  json.member("j", "0").member("k", "false").member("m", "false").member("n", broker);
  json.end_object();
  json.member("flag", 0).member("language", "JAVA").member("opaque", first_bench_opaque);
  json.member("serializeTypeCurrentRPC", "JSON").member("version", remoting::protocol_version);
  json.end_object();
  return header;
}

/// The generator shares the machine with the broker, so it encodes one frame and then only
/// overwrites the digits that differ between messages.
class SendWorkload final : public Workload {
 public:
  SendWorkload(const BenchOptions& options, const BenchTarget& target) : options_(options) {
    const std::string key_prefix = random_key_prefix();
    const std::string header = java_header(options.topic, target.broker_name,
                                           key_prefix + std::string(counter_digits, '0'));
    const std::size_t size_of_rest = sizeof(std::uint32_t) + header.size() + options.body_size;
    append_big_endian<std::uint32_t>(frame_, static_cast<std::uint32_t>(size_of_rest));
    append_sized<std::uint32_t>(frame_, header);  // The top byte, 0, means JSON.
    frame_ += random_body(options.body_size);

    const auto after = [this](std::string_view text) { return frame_.find(text) + text.size(); };
    queue_at_ = after(R"("e":")");
    counter_at_ = after(key_prefix);
    opaque_at_ = after(R"("opaque":)");
  }

  int lanes() const override { return options_.connections * options_.in_flight; }

  bool write_request(int lane, std::string& out) override {
    if (options_.count != 0 && sent_ == options_.count) return false;
    out += frame_;
    char* const frame = &out[out.size() - frame_.size()];

    static_assert(bench_queue_count <= 10, "the frame has room for one digit");
    frame[queue_at_] = static_cast<char>('0' + sent_ % bench_queue_count);
    std::to_chars(frame + opaque_at_, frame + opaque_at_ + opaque_digits,
                  first_bench_opaque + lane);
    char* digit = frame + counter_at_ + counter_digits;
    for (std::uint64_t rest = sent_; rest != 0; rest /= 16)
      *--digit = "0123456789ABCDEF"[rest % 16];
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
  std::size_t queue_at_ = 0;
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
