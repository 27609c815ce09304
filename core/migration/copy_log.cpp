// Messages, at the offsets that they had.

#include "broker/control/import_writer.hpp"
#include "common/lite_rules.hpp"
#include "migration/job.hpp"

namespace keel::migration {
namespace {

class LogCopier {
 public:
  explicit LogCopier(Job& job) : job_(job) {}

  Status copy_messages(Pending& pending, const OnProgress& on_progress) {
    const Status scanned = job_.source.scan(
        [&](const Message& message, std::uint64_t bytes_read) {
          on_progress(static_cast<std::int64_t>(bytes_read >> 20),
                      static_cast<std::int64_t>(job_.source.log_bytes() >> 20));
          return pending.note(message) ? Status{} : copy_message(message);
        },
        [&](std::string_view why) { ++job_.report.left_out[std::string{why}]; });
    const Status flushed = scanned ? flush() : scanned;
    return flushed ? check_ends() : flushed;
  }

  void continue_empty_queues() {
    for (const auto& [name, topic] : job_.topics) {
      for (std::int32_t id = 0; id < std::max(topic.read_queues, topic.write_queues); ++id) {
        const QueueOffset end = ends_.contains({name, id}) ? 0 : job_.source.queue_end({name, id});
        if (end > 0) job_.count(job_.import_writer.start_queue({name, id}, end), "expired queues");
      }
    }
  }

 private:
  using Queue = std::pair<std::string, std::int32_t>;

  /// A log that was cut or zeroed reads like one that ends there. Only the index knows better.
  Status check_ends() {
    for (const auto& [name, topic] : job_.topics) {
      for (std::int32_t id = 0; id < std::max(topic.read_queues, topic.write_queues); ++id) {
        const auto copied = ends_.find({name, id});
        const QueueOffset end = job_.source.queue_end({name, id});
        if (copied == ends_.end() ? !job_.source.has_messages({name, id}) : copied->second >= end)
          continue;
        if (!job_.source.has_crashed()) {
          return Error{Cause::damaged,
                       fmt::format("the log in {} is damaged: it lacks offset {} of queue {} of "
                                   "topic {}. Import a replica's store instead.",
                                   job_.source.root().string(), end - 1, id, name)};
        }
        ++job_.report.left_out[fmt::format("ends of queues of topic {} that a crash lost", name)];
      }
    }
    return {};
  }

  Status copy_message(const Message& message) {
    if (!job_.source.has_index() && !job_.source.has_crashed()) {
      return Error{Cause::unsupported,
                   fmt::format("{} has messages but no consumequeue folder. Copy that too, or let "
                               "RocketMQ rebuild it.",
                               job_.source.root().string())};
    }
    const auto topic = job_.topics.find(message.topic);
    if (topic == job_.topics.end() || !job_.source.is_in_its_queue(message) ||
        message.queue_id >= std::max(topic->second.read_queues, topic->second.write_queues)) {
      ++job_.report.left_out[fmt::format("messages that topic {} no longer has", message.topic)];
      return {};
    }
    if (message.store_time > job_.clock.time || batch_bytes_ >= broker::Writer::enough_bytes) {
      if (Status flushed = flush(); !flushed) return flushed;
      job_.clock.time = std::max(job_.clock.time.load(), message.store_time);
    }
    if (ends_.insert_or_assign({std::string{message.topic}, message.queue_id}, message.offset + 1)
            .second) {
      if (Status started =
              job_.import_writer.start_queue({message.topic, message.queue_id}, message.offset);
          !started)
        return started;
    }
    if (Status started = start_lite_topic(message, topic->second); !started) return started;
    batch_.push_back(message);
    batch_bytes_ += max_wrapper_bytes + message.body.size() + message.properties.size() + 256;
    return {};
  }

  /// Its earlier messages may have expired, and the groups' offsets count them.
  Status start_lite_topic(const Message& message, const TopicConfig& topic) {
    if (!is_lite_parent(topic)) return {};
    const std::string_view name = find_property(message.properties, property::lite_topic);
    const auto offset =
        parse_number<QueueOffset>(find_property(message.properties, "INNER_MULTI_QUEUE_OFFSET"));
    if (!is_lite_topic_name(name) || !offset || *offset < 0) return {};
    return job_.import_writer.start_lite_topic(message.topic, name, *offset);
  }

  Status flush() {
    job_.report.imported["messages"] += std::ssize(batch_);
    batch_bytes_ = 0;
    return job_.import_writer.add_messages(std::exchange(batch_, {}));
  }

  Job& job_;
  /// Where each queue that has been given a message ends.
  std::map<Queue, QueueOffset> ends_;
  /// Messages of one millisecond.
  std::vector<Message> batch_;
  std::size_t batch_bytes_ = 0;
};

}  // namespace

Status copy_log(Job& job, Pending& pending, const OnProgress& on_progress) {
  LogCopier copier{job};
  if (Status copied = copier.copy_messages(pending, on_progress); !copied) return copied;
  job.clock.time = kernel::SystemClock{}.now_ms();
  copier.continue_empty_queues();
  return {};
}

}  // namespace keel::migration
