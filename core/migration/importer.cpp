#include "migration/importer.hpp"

#include <atomic>
#include <future>
#include <keel/services/assigning.hpp>

#include "broker/admin/loader.hpp"
#include "broker/attempts.hpp"
#include "broker/engine.hpp"
#include "common/system_topics.hpp"
#include "common/text.hpp"
#include "kernel/clock.hpp"
#include "migration/pending.hpp"
#include "node/assembly.hpp"
#include "routing/route_table.hpp"

namespace keel::migration {
namespace {

using remoting::JsonValue;

/// The broker stamps messages with its clock, and finds them by that time.
struct SetClock final : kernel::Clock {
  TimeMs now_ms() const override { return time; }
  std::atomic<TimeMs> time = 0;
};

OffsetsByQueue read_offsets(JsonValue table) {
  OffsetsByQueue offsets;
  for (const auto& [id, offset] : table.members()) {
    offsets[id.as<std::int32_t>().value_or(0)] = offset.as<QueueOffset>().value_or(0);
  }
  return offsets;
}

bool has_members(JsonValue object) { return object.members().begin() != object.members().end(); }

/// The message as it is to be delivered. `properties` holds its properties.
Message unparked(Message message, std::string& properties) {
  properties.clear();
  for (std::string_view rest = message.properties; const auto next = next_property(rest);) {
    const auto& [name, value] = *next;
    if (name == "REAL_TOPIC") message.topic = value;
    if (name == "REAL_QID")
      message.queue_id = std::max(parse_number<std::int32_t>(value).value_or(0), 0);
    const bool was_for_parking = name.starts_with("REAL_") || name == "TRANSACTION_CHECK_TIMES";
    if (!was_for_parking) append_property(properties, name, value);
  }
  message.properties = properties;
  return message;
}

class Importer {
 public:
  Importer(const SourceStore& source, broker::Engine& engine, SetClock& clock)
      : source_(source), broker_(engine.services()), loader_(engine.loader()), clock_(clock) {}

  Result<ImportReport> run(const OnProgress& on_progress) {
    std::map<std::string, remoting::JsonDocument> files;
    for (const char* name :
         {"topics", "subscriptionGroup", "consumerOffset", "delayOffset", "messageRequestMode"}) {
      auto document = source_.config(std::string{name} + ".json");
      if (!document) return document.error();
      files.emplace(name, std::move(*document));
    }
    for (const auto& [key, queues] : files.at("consumerOffset")["offsetTable"].members()) {
      offsets_.emplace(key.text(), read_offsets(queues));
    }
    Pending pending{source_, offsets_, read_offsets(files.at("delayOffset")["offsetTable"])};

    copy_topics(files.at("topics")["topicConfigTable"]);
    copy_groups(files.at("subscriptionGroup")["subscriptionGroupTable"]);
    if (has_members(files.at("subscriptionGroup")["forbiddenTable"])) {
      ++report_.left_out["tables of topics that groups may not read: use [users.NAME]"];
    }
    if (const Status copied = copy_messages(pending, on_progress); !copied) return copied.error();
    clock_.time = kernel::SystemClock{}.now_ms();
    continue_empty_queues();
    copy_offsets();
    copy_modes(files.at("messageRequestMode")["messageRequestModeMap"]);
    copy_parked(pending);
    copy_unacknowledged(pending);
    list_other_data();
    if (!outcome_) return outcome_.error();
    return report_;
  }

 private:
  using Queue = std::pair<std::string, std::int32_t>;

  /// A refusal leaves that one thing out. A failure of the storage fails the import.
  void count(const Status& stored, const std::string& what) {
    if (stored) return void(++report_.imported[what]);
    const Cause cause = stored.error().cause;
    if (cause == Cause::io || cause == Cause::no_space || cause == Cause::limit_reached) {
      outcome_ = stored;
    } else {
      ++report_.left_out[fmt::format("{}: {}", what, stored.error().message)];
    }
  }

  void copy_topics(JsonValue table) {
    for (const auto& [key, topic] : table.members()) {
      const std::string name{key.text()};
      if (is_hidden_topic(name)) continue;
      const auto number = [&topic](const char* member) {
        return topic[member].as<std::int32_t>().value_or(0);
      };
      TopicConfig config{number("readQueueNums"), number("writeQueueNums"),
                         number("perm") & (permission::read | permission::write),
                         topic["order"].as<bool>() == true};
      for (const auto& [attribute, value] : topic["attributes"].members())
        config.attributes.emplace(attribute.text(), value.text());
      // RocketMQ 4 makes them unreadable.
      if (name.starts_with(dead_letter_prefix)) config.permissions |= permission::read;
      // Keel has these already, and the first is closed to changes.
      const bool is_own = name == undecided_topic;
      if (!is_own) count(broker_.catalog.put_topic(name, config), "topics");
      if (const auto made = broker_.catalog.find_topic(name)) topics_.emplace(name, *made);
    }
  }

  void copy_groups(JsonValue table) {
    for (const auto& [name, group] : table.members()) {
      if (name.text().starts_with("CID_RMQ_SYS_") || name.text().starts_with("CID_ONS")) continue;
      GroupConfig config = broker_.catalog.find_group(name.text()).value_or(GroupConfig{});
      const auto take = [&group]<typename T>(T& setting, const char* member) {
        setting = group[member].as<T>().value_or(setting);
      };
      take(config.may_consume, "consumeEnable");
      take(config.may_broadcast, "consumeBroadcastEnable");
      take(config.notify_members, "notifyConsumerIdsChangedEnable");
      take(config.ordered, "consumeMessageOrderly");
      take(config.retry_queues, "retryQueueNums");
      take(config.max_retries, "retryMaxTimes");
      count(broker_.catalog.put_group(name.text(), config), "groups");
      const JsonValue policy = group["groupRetryPolicy"];
      if (has_members(policy["customizedRetryPolicy"]) ||
          has_members(policy["exponentialRetryPolicy"])) {
        ++report_.left_out["retry policies of groups: Keel backs off along delay_levels"];
      }
      if (has_members(group["attributes"])) ++report_.left_out["attributes of groups"];
    }
  }

  Status copy_messages(Pending& pending, const OnProgress& on_progress) {
    const Status scanned = source_.scan(
        [&](const Message& message, std::uint64_t bytes_read) {
          on_progress(static_cast<std::int64_t>(bytes_read >> 20),
                      static_cast<std::int64_t>(source_.log_bytes() >> 20));
          return pending.note(message) ? Status{} : copy_message(message);
        },
        [&](std::string_view why) { ++report_.left_out[std::string{why}]; });
    const Status flushed = scanned ? flush() : scanned;
    return flushed ? check_ends() : flushed;
  }

  /// A log that was cut or zeroed reads like one that ends there. Only the index knows better.
  Status check_ends() {
    for (const auto& [name, topic] : topics_) {
      for (std::int32_t id = 0; id < std::max(topic.read_queues, topic.write_queues); ++id) {
        const auto copied = ends_.find({name, id});
        const QueueOffset end = source_.queue_end({name, id});
        if (copied == ends_.end() ? !source_.has_messages({name, id}) : copied->second >= end)
          continue;
        if (!source_.has_crashed()) {
          return Error{Cause::damaged,
                       fmt::format("the log in {} is damaged: it lacks offset {} of queue {} of "
                                   "topic {}. Import a replica's store instead.",
                                   source_.root().string(), end - 1, id, name)};
        }
        ++report_.left_out[fmt::format("ends of queues of topic {} that a crash lost", name)];
      }
    }
    return {};
  }

  Status copy_message(const Message& message) {
    if (!source_.has_index() && !source_.has_crashed()) {
      return Error{Cause::unsupported,
                   fmt::format("{} has messages but no consumequeue folder. Copy that too, or let "
                               "RocketMQ rebuild it.",
                               source_.root().string())};
    }
    const auto topic = topics_.find(message.topic);
    if (topic == topics_.end() || !source_.is_in_its_queue(message) ||
        message.queue_id >= std::max(topic->second.read_queues, topic->second.write_queues)) {
      ++report_.left_out[fmt::format("messages that topic {} no longer has", message.topic)];
      return {};
    }
    if (message.store_time > clock_.time || batch_bytes_ >= broker::Writer::enough_bytes) {
      if (Status flushed = flush(); !flushed) return flushed;
      clock_.time = std::max(clock_.time.load(), message.store_time);
    }
    if (ends_.insert_or_assign({std::string{message.topic}, message.queue_id}, message.offset + 1)
            .second) {
      if (Status started = loader_.start_queue({message.topic, message.queue_id}, message.offset);
          !started)
        return started;
    }
    batch_.push_back(message);
    batch_bytes_ += message.body.size() + message.properties.size() + 256;
    return {};
  }

  Status flush() {
    report_.imported["messages"] += std::ssize(batch_);
    batch_bytes_ = 0;
    return loader_.add_messages(std::exchange(batch_, {}));
  }

  void continue_empty_queues() {
    for (const auto& [name, topic] : topics_) {
      for (std::int32_t id = 0; id < std::max(topic.read_queues, topic.write_queues); ++id) {
        const QueueOffset end = ends_.contains({name, id}) ? 0 : source_.queue_end({name, id});
        if (end > 0) count(loader_.start_queue({name, id}, end), "expired queues");
      }
    }
  }

  void copy_offsets() {
    for (const auto& [key, queues] : offsets_) {
      std::string_view group = key;
      const std::string_view topic = take_until(group, '@');
      if (is_hidden_topic(topic) || group.starts_with("CID_RMQ_SYS_")) continue;
      if (!topics_.contains(topic)) {
        report_.left_out["offsets on topics that are gone"] += std::ssize(queues);
        continue;
      }
      for (const auto& [id, offset] : queues)
        count(broker_.offsets.commit(group, {topic, id}, offset), "offsets");
    }
  }

  void copy_modes(JsonValue by_topic) {
    for (const auto& [topic, by_group] : by_topic.members()) {
      for (const auto& [group, mode] : by_group.members()) {
        if (mode["mode"].text() != "POP") continue;
        const RequestMode popping{true, mode["popShareQueueNum"].as<std::int32_t>().value_or(0)};
        count(broker_.assigning.set_mode(group.text(), topic.text(), popping), "POP modes");
      }
    }
  }

  void copy_parked(const Pending& pending) {
    const Error deleted{Cause::no_such_topic, "their topic was deleted"};
    std::string properties;
    for (const auto& [key, timer] : pending.timers) {
      const Message message = unparked(timer.parked, properties);
      count(topics_.contains(message.topic) ? loader_.add_timer(message, timer.due) : deleted,
            "delayed messages and retries");
    }
    for (const auto& [key, half] : pending.halves) {
      const Message message = unparked(half, properties);
      count(topics_.contains(message.topic) ? loader_.add_half(message) : deleted, "half messages");
    }
  }

  /// RocketMQ copies a popped message to "%RETRY%group_topic" for its next delivery, where Keel
  /// leases the original again. Empty if this is no such topic.
  static std::string_view retried_topic(std::string_view name, std::string_view group) {
    const std::string own = retry_topic(group);
    const bool is_one = name.starts_with(own + "_") || name.starts_with(own + "+");
    return is_one ? name.substr(own.size() + 1) : std::string_view{};
  }

  Status lease(std::string_view group, QueueName queue, QueueOffset offset, TimeMs visible_at,
               bool was_popped) {
    const std::string_view original = retried_topic(queue.topic, group);
    if (original.empty()) return loader_.add_lease(group, queue, offset, 1, visible_at);
    std::string id;
    std::int32_t deliveries = was_popped ? 1 : 0;
    Status read = loader_.read(queue, offset, [&](const Message& retried) {
      id = find_property(retried.properties, property::unique_key);
      deliveries = broker::add_attempts(retried.reconsume_times, deliveries);
    });
    return read ? loader_.add_lease(group, original, id, std::max(deliveries, 1), visible_at)
                : read;
  }

  void copy_unacknowledged(const Pending& pending) {
    const std::string what = "unacknowledged POP messages";
    for (const auto& [delivery, visible_at] : pending.unacknowledged) {
      const auto& [group, topic, queue_id, offset, popped] = delivery;
      count(lease(group, {topic, queue_id}, offset, visible_at, /*was_popped=*/true), what);
    }
    for (const auto& [key, queues] : offsets_) {
      std::string_view group = key;
      const std::string_view topic = take_until(group, '@');
      if (retried_topic(topic, group).empty()) continue;
      for (const auto& [id, next] : queues) {
        for (QueueOffset offset = bounded(next); offset < source_.queue_end({topic, id});
             ++offset) {
          count(lease(group, {topic, id}, offset, 0, /*was_popped=*/false), what);
        }
      }
    }
  }

  void list_other_data() {
    for (const char* folder : {"kvStore", "batchconsumequeue", "compaction", "rocksdbstore"}) {
      const std::filesystem::path path = source_.root() / folder;
      if (exists(path) && !is_empty(path))
        ++report_.left_out[fmt::format("folders that Keel does not read: {}", folder)];
    }
  }

  const SourceStore& source_;
  const BrokerServices& broker_;
  broker::Loader& loader_;
  SetClock& clock_;

  GroupOffsets offsets_;
  std::map<std::string, TopicConfig, std::less<>> topics_;
  /// Where each queue that has been given a message ends.
  std::map<Queue, QueueOffset> ends_;
  /// Messages of one millisecond.
  std::vector<Message> batch_;
  std::size_t batch_bytes_ = 0;
  ImportReport report_;
  Status outcome_;
};

Result<ImportReport> fill(const SourceStore& source, const node::Plan& plan, node::Hosts& hosts,
                          Storage& storage, SetClock& clock, const OnProgress& on_progress) {
  const broker::Blueprint blueprint = draw_blueprint(plan, hosts);
  routing::RouteTable routes{blueprint.host};
  auto replication =
      node::create<Replication>(*plan.plugins_of(KEEL_PLUGIN_REPLICATION).front(), hosts);
  if (!replication) return replication.error();
  const auto engine =
      broker::Engine::start(blueprint, storage, **replication, routes, broker::Pace::by_hand);
  if (!engine) return engine.error();
  return Importer{source, **engine, clock}.run(on_progress);
}

}  // namespace

Result<ImportReport> import_rocketmq(const std::filesystem::path& store, const node::Plan& plan,
                                     const OnProgress& on_progress) {
  const Result<SourceStore> source = SourceStore::open(store);
  if (!source) return source.error();
  auto log = kernel::open_log(plan.log);
  if (!log) return log.error();
  SetClock clock;
  // The store begins when its first message was stored.
  clock.time = kernel::SystemClock{}.now_ms();
  std::ignore = source->scan(
      [&](const Message& first, std::uint64_t /*bytes_read*/) {
        clock.time = first.store_time;
        return Status{Error{}};
      },
      [](std::string_view /*why*/) {});

  node::Hosts hosts{std::move(*log), clock};
  const auto opened = open_storage(plan, hosts);
  if (!opened) return opened.error();
  Storage& storage = **opened;
  if (storage.bounds().end != 0) {
    return Error{Cause::invalid_argument,
                 "Keel's store is not new. Import into another path, or delete it first."};
  }
  if (const Status noted = storage.keep_note(node::unfinished_import_note); !noted)
    return noted.error();
  Result<ImportReport> report = fill(*source, plan, hosts, storage, clock, on_progress);
  if (!report) return report;

  std::promise<Status> synced;
  storage.sync(storage.bounds().end, [&](const Status& outcome) { synced.set_value(outcome); });
  Status finished = synced.get_future().get();
  if (finished) finished = storage.keep_note("");
  return finished ? std::move(report) : finished.error();
}

}  // namespace keel::migration
