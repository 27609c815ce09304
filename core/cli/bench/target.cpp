#include "cli/bench/target.hpp"

#include <fmt/core.h>

#include <keel/services/catalog.hpp>

#include "client/channel.hpp"
#include "remoting/replies.hpp"
#include "remoting/requests/admin.hpp"

namespace keel::cli {

Status create_bench_topic(const BenchTarget& target, std::string_view topic, int queues) {
  client::EventLoop loop;
  const auto channel = client::Channel::open(loop, {{target.address}, bench_timeout});
  std::optional<Status> created;
  channel->ask(
      remoting::requests::UpdateTopic{topic, queues, queues, permission::read | permission::write},
      [&](const Result<const remoting::Command*>& reply) {
        created = reply ? read_status(**reply) : reply.error();
      });
  while (!created) loop.run_one(bench_timeout);
  channel->close();
  loop.run_ready();
  if (*created) return {};
  return Error{Cause::unavailable,
               fmt::format("cannot create the topic \"{}\": {}", topic, created->error().message)};
}

}  // namespace keel::cli
