#include "broker/catalog/deleter.hpp"

#include <ranges>
#include <vector>

#include "broker/log/queue_view.hpp"
#include "broker/log/recovery.hpp"
#include "broker/log/retention_changes.hpp"
#include "broker/log/unfinished.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"
#include "common/lite_rules.hpp"

namespace keel::broker {
namespace {

/// Erases a group's rows from one table, as far as `rows_left` allows. False if any remain.
template <typename Table>
bool erase_rows_of(Writer& writer, const Table& table, GroupId group, int& rows_left) {
  for (const auto& row :
       table.between(first_key_of<Table>({group, 0}), first_key_of<Table>({group + 1, 0}))) {
    if (rows_left == 0) return false;
    --rows_left;
    writer.erase(table, row.first);
  }
  return true;
}

// Request modes go by names, which can be used again. So they are not left to the sweeper.

std::vector<NamePair> modes_of_group(const State& state, std::string_view group) {
  std::vector<NamePair> keys;
  for (auto row = state.request_modes.from({std::string{group}});
       row != state.request_modes.end() && row->first.first == group &&
       std::ssize(keys) < rows_per_step;
       ++row) {
    keys.push_back(row->first);
  }
  return keys;
}

std::vector<NamePair> modes_of_topic(const State& state, std::string_view topic) {
  std::vector<NamePair> keys;
  const auto& by_topic = state.request_modes.index().keys;
  for (auto key = by_topic.lower_bound({std::string{topic}, {}});
       key != by_topic.end() && key->first == topic && std::ssize(keys) < rows_per_step; ++key) {
    keys.push_back({key->second, key->first});
  }
  return keys;
}

/// The group whose retry or dead-letter topic this is, if it has not finished with it.
GroupId unfinished_owner(const State& state, const Storage& storage, std::string_view name,
                         const Topic& topic) {
  const std::optional<std::string_view> owner = group_of_topic(name);
  const Group* group = owner ? state.groups.find(*owner) : nullptr;
  if (group == nullptr) return 0;
  bool is_unfinished = state.has_parked_for(topic.id);
  for (std::int32_t id = 0; id < topic.widest && !is_unfinished; ++id) {
    const GroupQueue reader{group->id, queue_key(topic.id, id)};
    const QueueOffset start = queue_start(storage, state, reader.queue);
    const QueueOffset end = storage.queue_bounds(reader.queue, end_of_log).end;
    is_unfinished = first_unfinished(state, reader, start).value_or(end) < end;
  }
  return is_unfinished ? group->id : 0;
}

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
  bool was_lite_parent = false;
  Status deleted = log_.write([&](Writer& writer) -> Status {
    const Topic* found = writer.state().topics.find(name);
    if (found == nullptr) return {};
    const Topic topic = *found;
    was_lite_parent = is_lite_parent(topic.config);
    for (std::int32_t id = 0; id < topic.widest; ++id) gone.push_back(queue_key(topic.id, id));
    gone.push_back(whole_topic(topic.id));
    return erase_topic(writer, name, topic);
  });
  if (!deleted || gone.empty()) return deleted;
  long_polls_.changed(gone);
  if (was_lite_parent) log_.notice_lite_topics({0, gone.back()});
  sweeper_.request_pass();
  return erase_modes([&](const State& state) { return modes_of_topic(state, name); });
}

Status Deleter::erase_modes(FunctionRef<std::vector<NamePair>(const State&)> list) {
  while (true) {
    const std::vector<NamePair> keys = list(*log_.read());
    if (keys.empty()) return {};
    Status erased = log_.write_step([&](Writer& writer) {
      for (const NamePair& key : keys) writer.erase(writer.state().request_modes, key);
      return Status{};
    });
    if (!erased) return erased;
  }
}

Status Deleter::erase_topic(Writer& writer, std::string_view name, const Topic& topic) {
  const State& state = writer.state();
  writer.erase(state.topics, std::string{name});
  const auto erase_queues_from = [&](const auto& table) {
    for (const auto& row : table.between(queue_key(topic.id, 0), whole_topic(topic.id)))
      writer.erase(table, row.first);
  };
  erase_queues_from(state.queue_ends);
  erase_queues_from(state.queue_starts);
  note_early_removal(writer, topic.id);
  if (is_archived(state, topic.id)) writer.erase(state.archived_topics, topic.id);
  for (const auto& row :
       state.lost_tails.between({queue_key(topic.id, 0)}, {whole_topic(topic.id)})) {
    writer.erase(state.lost_tails, row.first);
  }
  for (const NamePair& key : modes_of_topic(state, name)) writer.erase(state.request_modes, key);

  // The quota of its parked messages is free at once, and their rows are erased later.
  writer.add_to(StateCounter::pending_bytes, -state.timers.index().bytes_of(topic.id) -
                                                 state.half_messages.index().bytes_of(topic.id));
  if (state.has_parked_for(topic.id) || state.has_parked_for(0)) {
    writer.put(state.orphaning_topics, topic.id, {});
  }
  const Position log_start = storage_.bounds().start;
  // Looking at a few keeps up with the one that is added, however many there are.
  for (int left = 16; const auto& [id, earlier] : state.deleted_topics) {
    if (left-- == 0) break;
    if (earlier.end < log_start) writer.erase(state.deleted_topics, id);
  }
  const DeletedTopic deleted{topic.widest, writer.end(),
                             unfinished_owner(state, storage_, name, topic)};
  writer.put(state.deleted_topics, topic.id, deleted);
  if (Status flushed = writer.flush(); !flushed) return flushed;

  drop_queues(storage_, topic.id, deleted);
  catalog_.hide(name);
  return {};
}

Status Deleter::delete_group(std::string_view name) {
  bool existed = false;
  bool is_swept = true;
  Status deleted = log_.write([&](Writer& writer) {
    const State& state = writer.state();
    const Group* group = state.groups.find(name);
    existed = group != nullptr;
    if (!existed) return Status{};
    writer.erase(state.groups, std::string{name});
    writer.erase(state.group_activity, group->id);
    for (const NamePair& key : modes_of_group(state, name)) writer.erase(state.request_modes, key);

    // Most groups have few rows, and those need no pass over the tables.
    int rows_left = rows_per_step;
    const auto erase_from = [&](const auto&... table) {
      return (erase_rows_of(writer, table, group->id, rows_left) && ...);
    };
    is_swept = erase_from(state.offsets, state.redriven, state.expired_unread, state.resets,
                          state.locks, state.subscriptions, state.member_redirects, state.histories,
                          state.past_filters, state.discarded) &&
               state.leases.between({{group->id, 0}}, {{group->id + 1, 0}}).empty();
    return Status{};
  });
  if (!deleted || !existed) return deleted;
  if (!is_swept) sweeper_.request_pass();
  return erase_modes([&](const State& state) { return modes_of_group(state, name); });
}

}  // namespace keel::broker
