#include <fmt/core.h>

#include <keel/message.hpp>
#include <string>
#include <utility>
#include <vector>

#include "cli/bench/workloads.hpp"
#include "remoting/frame_writer.hpp"

namespace keel::cli {
namespace {

using remoting::ResponseCode;

/// A lane is a queue.
class DrainWorkload final : public Workload {
 public:
  explicit DrainWorkload(BenchOptions options)
      : options_(std::move(options)), queues_(options_.queues) {}

  int lanes() const override { return options_.queues; }

  bool write_request(int lane, std::string& out) override {
    constexpr int inline_subscription = 4;
    if (queues_[lane].at_end || (options_.count != 0 && read_ >= options_.count)) return false;
    remoting::FrameWriter{
        out, remoting::request_header(remoting::RequestCode::pull, first_bench_opaque + lane)}
        .field("consumerGroup", options_.group)
        .field("topic", options_.topic)
        .field("queueId", lane)
        .field("queueOffset", queues_[lane].next)
        .field("maxMsgNums", 32)
        .field("sysFlag", inline_subscription)
        .field("commitOffset", 0)
        .field("suspendTimeoutMillis", 0)
        .field("subscription", options_.sql.empty() ? std::string_view{"*"} : options_.sql)
        .field("subVersion", 0)
        .field("expressionType", options_.sql.empty() ? "TAG" : "SQL92")
        .finish();
    return true;
  }

  Result<Outcome> read_reply(int lane, const remoting::Command& reply) override {
    const ResponseCode code = reply.response_code();
    if (code == ResponseCode::busy || code == ResponseCode::flow_control)
      return Outcome{.refused = true};
    if (code != ResponseCode::success && code != ResponseCode::pull_nothing_new &&
        code != ResponseCode::pull_retry_now && code != ResponseCode::pull_offset_moved) {
      return failed(lane, fmt::format("code {}: {}", reply.code, reply.remark));
    }

    remoting::FieldReader read{reply.fields};
    const auto next = read.required<std::int64_t>("nextBeginOffset");
    const auto end = read.required<std::int64_t>("maxOffset");
    if (!read.ok()) return failed(lane, read.error().message);

    Outcome outcome;
    std::string_view rest = reply.body;
    while (const auto message = next_record(rest)) {
      ++outcome.messages;
      outcome.body_bytes += message->body.size();
    }
    if (!rest.empty()) return failed(lane, fmt::format("{} bytes are not a record", rest.size()));

    read_ += outcome.messages;
    queues_[lane] = {.next = next, .at_end = next >= end};
    return outcome;
  }

 private:
  struct Queue {
    std::int64_t next = 0;
    bool at_end = false;
  };

  Error failed(int lane, std::string_view why) const {
    return {Cause::unavailable, fmt::format("cannot pull queue {} of \"{}\" at offset {}: {}", lane,
                                            options_.topic, queues_[lane].next, why)};
  }

  BenchOptions options_;
  std::vector<Queue> queues_;
  std::uint64_t read_ = 0;
};

}  // namespace

std::unique_ptr<Workload> make_drain_workload(const BenchOptions& options) {
  return std::make_unique<DrainWorkload>(options);
}

}  // namespace keel::cli
