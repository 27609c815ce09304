#include "broker/catalog/deleter.hpp"

#include <ranges>
#include <vector>

#include "broker/log/recovery.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"

namespace keel::broker {
namespace {

/// Erases any number of rows, in as many appends as that takes. Stops at the first error.
class Sweep {
 public:
  explicit Sweep(Writer& writer) : writer_(writer) {}

  template <typename T>
  Sweep& erase(const T& table, const auto& is_doomed) {
    std::vector<typename T::Key> keys;
    for (const auto& row : table) {
      if (is_doomed(row.first)) keys.push_back(row.first);
    }
    for (const auto& key : keys) {
      if (!status_) break;
      writer_.erase(table, key);
      status_ = writer_.flush_if_full();
    }
    return *this;
  }

  /// The tables whose keys name a group and a queue.
  Sweep& erase_readers(const auto& is_doomed) {
    const State& state = writer_.state();
    const auto has_doomed_reader = [&](const auto& key) { return is_doomed(key.reader); };
    erase(state.offsets, is_doomed).erase(state.resets, is_doomed).erase(state.locks, is_doomed);
    erase(state.acknowledged_losses, has_doomed_reader).erase(state.leases, has_doomed_reader);
    return erase(state.lease_ends, has_doomed_reader);
  }

  const Status& status() const { return status_; }

 private:
  Writer& writer_;
  Status status_;
};

}  // namespace

Status Deleter::delete_topic(std::string_view name) {
  if (is_reserved_topic(name)) {
    return fail(Cause::invalid_argument, "topic \"{}\" is the broker's own, and cannot be deleted",
                name);
  }
  return remove_topic(name);
}

Status Deleter::delete_all() {
  const auto names_in = [this](const auto State::* table) {
    const auto state = log_.read();
    const auto names = std::views::keys((*state).*table);
    return std::vector<std::string>{names.begin(), names.end()};
  };
  for (const std::string& name : names_in(&State::groups)) {
    if (Status deleted = delete_group(name); !deleted) return deleted;
  }
  for (const std::string& name : names_in(&State::topics)) {
    if (Status deleted = remove_topic(name); !deleted) return deleted;
  }
  return {};
}

Status Deleter::remove_topic(std::string_view name) {
  std::vector<LongPolls::Subject> gone;
  Status deleted = log_.write([&](Writer& writer) -> Status {
    const State& state = writer.state();
    if (state.topics.find(name) == nullptr) return {};
    const Topic topic = *state.topics.find(name);
    if (Status erased = erase_topic(writer, name, topic); !erased) return erased;
    for (std::int32_t id = 0; id < topic.widest; ++id) gone.push_back(queue_key(topic.id, id));
    gone.push_back(whole_topic(topic.id));

    const auto is_its = [&](QueueKey queue) { return topic_of(queue) == topic.id; };
    return Sweep{writer}
        .erase_readers([&](GroupQueue reader) { return is_its(reader.queue); })
        .erase(state.lost_tails, [&](QueueEpoch key) { return is_its(key.queue); })
        .status();
  });
  long_polls_.changed(gone);
  return deleted;
}

Status Deleter::erase_topic(Writer& writer, std::string_view name, const Topic& topic) {
  const State& state = writer.state();
  writer.erase(state.topics, std::string{name});
  for (const auto& row : state.queue_ends.between(queue_key(topic.id, 0), whole_topic(topic.id))) {
    writer.erase(state.queue_ends, row.first);
  }
  for (const auto& row : state.request_modes) {
    if (row.first.second == name) writer.erase(state.request_modes, row.first);
  }
  const Position log_start = storage_.bounds().start;
  // Looking at a few keeps up with the one that is added, however many there are.
  for (int left = 16; const auto& [id, earlier] : state.deleted_topics) {
    if (left-- == 0) break;
    if (earlier.end < log_start) writer.erase(state.deleted_topics, id);
  }
  const DeletedTopic deleted{topic.widest, writer.end()};
  writer.put(state.deleted_topics, topic.id, deleted);
  if (Status flushed = writer.flush(); !flushed) return flushed;

  drop_queues(storage_, topic.id, deleted);
  catalog_.hide(name);
  return {};
}

Status Deleter::delete_group(std::string_view name) {
  return log_.write([&](Writer& writer) -> Status {
    const State& state = writer.state();
    const Group* group = state.groups.find(name);
    if (group == nullptr) return {};
    const GroupId id = group->id;
    writer.erase(state.groups, std::string{name});
    return Sweep{writer}
        .erase(state.request_modes, [&](const NamePair& key) { return key.first == name; })
        .erase_readers([&](GroupQueue reader) { return reader.group == id; })
        .status();
  });
}

}  // namespace keel::broker
