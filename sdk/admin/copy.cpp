#include "admin/copy.hpp"

#include <fmt/core.h>

#include <keel/message_group.hpp>
#include <keel/properties.hpp>

#include "admin/group_members.hpp"
#include "admin/scan.hpp"
#include "admin/topic_changes.hpp"
#include "admin/topics.hpp"
#include "client/queue_reader.hpp"
#include "client/records.hpp"
#include "common/limits.hpp"

namespace keel::admin {
namespace {

/// Sends to each queue of a topic in turn, in batches.
class RoundRobinSender {
 public:
  RoundRobinSender(client::Producer producer, const client::Route& target)
      : producer_(std::move(producer)), topic_(target.topic), queues_(target.writable.size()) {}

  std::int64_t sent() const { return sent_; }

  Status distribute(std::vector<client::Received>& messages) {
    // The broker puts a batch of one priority into the queue of that level.
    std::map<std::pair<std::size_t, std::string>, std::vector<client::Message>> batches;
    for (client::Received& message : messages) {
      Result<client::Message> copy = copy_of(std::move(message), topic_);
      if (!copy) return copy.error();
      const std::string key = client::order_key(*copy);
      const std::size_t queue =
          key.empty() ? turn_++ % queues_
                      : queue_of_message_group(key, static_cast<std::int32_t>(queues_));
      const auto priority = copy->properties.find(std::string{property::priority});
      batches[{queue, priority == copy->properties.end() ? "" : priority->second}].push_back(
          std::move(*copy));
    }
    for (const auto& [key, batch] : batches) {
      if (Status stored = send(key.first, batch); !stored) return stored;
    }
    return {};
  }

 private:
  Status send(std::size_t queue, std::span<const client::Message> rest) {
    while (!rest.empty()) {
      const auto receipts = send_patiently([&] {
        return producer_.send_batch(rest.first(first_batch(rest)),
                                    [=](auto /*queues*/) { return queue; });
      });
      if (!receipts) return receipts.error();
      sent_ += std::ssize(*receipts);
      rest = rest.subspan(receipts->size());
    }
    return {};
  }

  client::Producer producer_;
  std::string topic_;
  std::size_t queues_;
  std::size_t turn_ = 0;
  std::int64_t sent_ = 0;
};

Result<client::RoutePtr> prepare_target(Cluster& cluster, const Copy& copy) {
  if (copy.source == copy.target) {
    return Error{
        Cause::invalid_argument,
        fmt::format("topic \"{}\" cannot be copied to itself. Name another.", copy.source)};
  }
  if (auto source = cluster.routes().fetch(copy.source); !source) return source;
  if (!copy.group.empty()) {
    const Result<Group> group = find_group(cluster, copy.group, Replica::master_or_slave);
    if (!group) return group.error();
    // A running member's commits would overwrite the offsets that record the copy's progress.
    const Status stopped = copy.commits ? check_stopped(cluster, *group, copy.group) : Status{};
    if (!stopped) return stopped.error();
  }
  if (copy.queues) {
    const Result<Json> type = message_type_of(cluster, copy.source);
    if (!type) return type.error();
    // Copies keep their message groups, priorities and lite topics, but are neither delayed nor
    // half messages any more.
    const bool keeps_type =
        *type == "fifo" || *type == "priority" || *type == "lite" || *type == "mixed";
    const Result<Json> created =
        create_topic(cluster, {.name = copy.target,
                               .queues = copy.queues,
                               .type = keeps_type ? type->get<std::string>() : "",
                               .retention_model = copy.source});
    if (!created) return created.error();
  }
  Result<client::RoutePtr> target = cluster.routes().fetch(copy.target);
  if (!target || !(*target)->writable.empty()) return target;
  return Error{
      Cause::forbidden,
      fmt::format("topic \"{}\" has no writable queue. See `keel topic describe`.", copy.target)};
}

}  // namespace

std::size_t first_batch(std::span<const client::Message> messages) {
  constexpr std::size_t max_messages = 1'024;
  constexpr std::size_t max_bytes = std::size_t{1} << 20;
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < std::min(messages.size(), max_messages); ++count) {
    bytes += client::size_of(messages[count]);
    if (bytes > max_bytes && count > 0) break;
  }
  return count;
}

Result<client::Message> copy_of(client::Received message, const std::string& topic) {
  if (message.is_still_compressed) {
    return Error{Cause::damaged,
                 fmt::format("message {}, at offset {} of queue {} of topic \"{}\", cannot be "
                             "decompressed, so it cannot be copied. Start after it.",
                             message.id, message.offset, message.queue.id, message.queue.topic)};
  }
  client::Message copy = std::move(message);
  copy.topic = topic;
  std::erase_if(copy.properties, [](const auto& property) { return property.second.empty(); });
  return copy;
}

Result<Json> copy_topic(Cluster& cluster, const Copy& copy, const OnProgress& on_progress) {
  const Result<client::RoutePtr> target = prepare_target(cluster, copy);
  if (!target) return target.error();
  auto producer = client::Producer::create(
      {.connection = cluster.connection(), .max_message_bytes = largest_message_bytes});
  if (!producer) return producer.error();
  RoundRobinSender sender{std::move(*producer), **target};
  client::QueueReader reading{cluster.session(), cluster.routes(), copy.group};

  const auto visit = [&](std::vector<client::Received>& messages) -> Result<bool> {
    const Queue queue = messages.back().queue;
    const QueueOffset next = messages.back().offset + 1;
    Status dealt = sender.distribute(messages);
    if (dealt && copy.commits) dealt = reading.commit(queue, next).get();
    return dealt ? Result<bool>{true} : dealt.error();
  };
  const Status copied =
      scan(cluster, {.topic = copy.source, .group = copy.group}, visit, on_progress);
  if (copied)
    return Json{{"source", copy.source}, {"target", copy.target}, {"copied", sender.sent()}};
  return Error{copied.error().cause,
               fmt::format("stopped after {} messages: {}", sender.sent(), copied.error().message)};
}

}  // namespace keel::admin
