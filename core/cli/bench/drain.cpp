#include <fmt/core.h>

#include <keel/message.hpp>
#include <string>
#include <utility>
#include <vector>

#include "cli/bench/workloads.hpp"
#include "remoting/replies.hpp"
#include "remoting/requests/consuming.hpp"

namespace keel::cli {
namespace {

using remoting::ResponseCode;
using remoting::requests::Pull;

/// A lane is a queue.
class DrainWorkload final : public Workload {
 public:
  explicit DrainWorkload(BenchOptions options)
      : options_(std::move(options)), queues_(options_.queues) {}

  int lanes() const override { return options_.queues; }

  bool write_request(int lane, std::string& out) override {
    if (queues_[lane].at_end || (options_.count != 0 && read_ >= options_.count)) return false;
    append_request(out, lane,
                   Pull{.flags = Pull::has_own_filter,
                        .queue = {options_.topic, lane},
                        .group = options_.group,
                        .offset = queues_[lane].next,
                        .max_messages = 32,
                        .commit_offset = 0,
                        .filter_type = options_.sql.empty() ? "TAG" : "SQL92",
                        .filter = options_.sql.empty() ? std::string_view{"*"} : options_.sql});
    return true;
  }

  Result<Outcome> read_reply(int lane, const remoting::Command& reply) override {
    const ResponseCode code = reply.response_code();
    if (code == ResponseCode::busy || code == ResponseCode::flow_control)
      return Outcome{.refused = true};
    if (!is_pull_outcome(code)) {
      return failed(lane, fmt::format("code {}: {}", reply.code, reply.remark));
    }

    const auto pulled = remoting::read_reply_fields<Pull::Reply>(reply);
    if (!pulled) return failed(lane, pulled.error().message);

    Outcome outcome;
    std::string_view rest = reply.body;
    while (const auto message = next_record(rest)) {
      ++outcome.messages;
      outcome.body_bytes += message->body.size();
    }
    if (!rest.empty()) return failed(lane, fmt::format("{} bytes are not a record", rest.size()));

    read_ += outcome.messages;
    queues_[lane] = {.next = pulled->next, .at_end = pulled->next >= pulled->queue_end};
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
