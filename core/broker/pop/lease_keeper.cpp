#include "broker/pop/lease_keeper.hpp"

#include <algorithm>
#include <keel/names.hpp>

#include "broker/log/leases.hpp"
#include "broker/pop/lease_ender.hpp"
#include "broker/pop/retry_queues.hpp"
#include "broker/state/attempts.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/purges.hpp"

namespace keel::broker {
namespace {

bool is_retried(const LeaseId& id) {
  return id.queue_id >= first_lite_queue ? id.queue_id % 2 != 0 : id.queue_id >= retry_queue_base;
}

struct NamedReader {
  GroupId group = 0;
  /// Zero if there is no such topic.
  TopicId topic = 0;
  TopicId retries = 0;

  static NamedReader find(const State& state, const Acknowledgement& named) {
    const auto id_of = [](const auto* row) { return row == nullptr ? 0 : row->id; };
    return {id_of(state.groups.find(named.group)), id_of(state.topics.find(named.topic)),
            is_retried(named.lease) ? id_of(state.topics.find(retry_topic(named.group))) : 0};
  }

  LeasedMessage message(const LeaseId& id) const {
    const bool is_shifted = is_retried(id) && id.queue_id < first_lite_queue;
    const std::int32_t queue_id = id.queue_id - (is_shifted ? retry_queue_base : 0);
    return {{group, queue_key(is_retried(id) ? retries : topic, queue_id)}, id.offset};
  }

  auto operator<=>(const NamedReader&) const = default;
};

/// Ids are never used again, so the names can be looked up before the write lock is taken.
std::vector<NamedReader> find_readers(const BrokerLog& log,
                                      std::span<const Acknowledgement> named) {
  std::vector<NamedReader> readers;
  readers.reserve(named.size());
  const Acknowledgement* last = nullptr;
  for (const Acknowledgement& one : named) {
    const bool is_same = last != nullptr && one.group == last->group && one.topic == last->topic &&
                         is_retried(one.lease) == is_retried(last->lease);
    readers.push_back(is_same ? readers.back() : NamedReader::find(*log.read(), one));
    last = &one;
  }
  return readers;
}

LeaseState state_of(const Lease* lease, const LeaseId& id) {
  if (lease == nullptr || lease->is_acknowledged()) return LeaseState::ended;
  const bool is_current = lease->deliveries > 0 && lease->taken_at == id.taken_at;
  return is_current ? LeaseState::current : LeaseState::replaced;
}

Lease hidden(Lease lease, TimeMs visible_at, LeaseChange change) {
  lease.visible_at = visible_at;
  if (change == LeaseChange::extend) return lease;
  lease.attempt = 0;
  // A lease with no deliveries could not be acknowledged.
  if (change == LeaseChange::suspend) lease.deliveries = std::max(lease.deliveries - 1, 1);
  if (change == LeaseChange::give_back) {
    --lease.deliveries;
    lease.links = {};
  }
  return lease;
}

/// The leases keep their names, so their holder can still settle them.
void suspend_all(const State& state, GroupQueue reader, TimeMs visible_at, LeaseEdits& edits) {
  for_each_leased(state, reader, {0, max_offset},
                  [&](QueueOffset first, QueueOffset end, const Lease& lease) {
                    for (; first < end && lease.deliveries > 0; ++first) {
                      edits.set({reader, first}, hidden(lease, visible_at, LeaseChange::suspend));
                    }
                    return Visit::proceed;
                  });
}

}  // namespace

Status check_invisible_time(std::int64_t invisible_ms) {
  if (invisible_ms >= 0 && invisible_ms <= max_invisible_ms) return {};
  return fail(Cause::invalid_argument, "an invisible time of {} ms is not valid. Use 0 to 7 days.",
              invisible_ms);
}

std::vector<Result<LeaseState>> LeaseKeeper::ack(std::span<const Acknowledgement> named) {
  std::vector<NamedReader> readers = find_readers(log_, named);
  std::vector<Result<LeaseState>> outcomes(named.size(), LeaseState::ended);
  LeaseEdits edits;
  for (std::size_t first = 0; first < named.size(); first += rows_per_step) {
    const std::size_t last = std::min<std::size_t>(first + rows_per_step, named.size());
    const auto stage = [&](Writer& writer) {
      LeaseEnder leases{writer.state(), edits};
      for (std::size_t i = first; i < last; ++i) {
        const LeasedMessage message = readers[i].message(named[i].lease);
        const Lease* lease = leases.find(message);
        *outcomes[i] = state_of(lease, named[i].lease);
        if (*outcomes[i] == LeaseState::current) leases.acknowledge(message, *lease);
      }
      edits.stage(writer);
      return Status{};
    };
    const Status written = last < named.size() ? log_.write_step(stage) : log_.write(stage);
    for (std::size_t i = first; i < last; ++i) {
      if (readers[i].topic == 0) outcomes[i] = no_such_topic(named[i].topic);
      if (!written) outcomes[i] = written.error();
    }
  }

  // An ordered queue may be free now.
  readers.erase(std::ranges::unique(readers).begin(), readers.end());
  for (const NamedReader& one : readers) long_polls_.pass_turn(whole_topic(one.topic), one.group);
  return outcomes;
}

Result<std::vector<LeaseState>> LeaseKeeper::ack(std::string_view group, std::string_view topic,
                                                 std::span<const LeaseId> leases) {
  std::vector<Acknowledgement> named;
  named.reserve(leases.size());
  for (const LeaseId& lease : leases) named.push_back({group, topic, lease});
  std::vector<LeaseState> states;
  states.reserve(leases.size());
  for (const Result<LeaseState>& outcome : ack(named)) {
    if (!outcome) return outcome.error();
    states.push_back(*outcome);
  }
  return states;
}

Result<LeaseId> LeaseKeeper::hide(std::string_view group, std::string_view topic,
                                  const LeaseId& lease, std::int64_t invisible_ms,
                                  LeaseChange change) {
  if (Status valid = check_invisible_time(invisible_ms); !valid) return valid.error();
  const NamedReader reader = NamedReader::find(*log_.read(), {group, topic, lease});
  if (reader.topic == 0) return no_such_topic(topic);
  const LeasedMessage message = reader.message(lease);
  LeaseId renewed = lease;
  const Status written = log_.write([&](Writer& writer) -> Status {
    const Lease* current = find_lease(writer.state(), message);
    if (state_of(current, lease) != LeaseState::current) {
      return fail(Cause::too_late,
                  "the lease on offset {} of queue {} is stale: the message has been acknowledged, "
                  "delivered again or given a newer lease.",
                  lease.offset, lease.queue_id);
    }
    const TimeMs visible_at = writer.now() + std::max<std::int64_t>(invisible_ms, 1);
    LeaseEdits edits;
    if (change == LeaseChange::suspend && is_lite_queue(message.reader.queue)) {
      suspend_all(writer.state(), message.reader, visible_at, edits);
    }
    Lease next = hidden(*current, visible_at, change);
    if (change == LeaseChange::replace || change == LeaseChange::suspend) {
      next.taken_at = renewed.taken_at = lease_name(writer.wall_time(), next.taken_at);
    }
    edits.set(message, next);
    edits.stage(writer);
    return {};
  });
  if (!written) return written.error();
  long_polls_.pass_turn(whole_topic(reader.topic), reader.group);
  return renewed;
}

Status LeaseKeeper::dead_letter(std::string_view group, std::string_view topic,
                                const LeaseId& lease) {
  if (const Result<Group> known = catalog_.use_group(group); !known) return known.error();
  if (!log_.is_open()) return Commits::not_leading();
  const NamedReader reader = NamedReader::find(*log_.read(), {group, topic, lease});
  if (reader.topic == 0) return no_such_topic(topic);
  const LeasedMessage leased = reader.message(lease);
  const auto deliveries_if_current = [&](const State& state) {
    const Lease* found = find_lease(state, leased);
    return state_of(found, lease) == LeaseState::current ? found->deliveries : 0;
  };
  const std::int32_t deliveries = deliveries_if_current(*log_.read());
  if (deliveries == 0) return {};

  std::optional<EncodedMessage> copy;
  Status read = messages_.read_one(leased.reader.queue, leased.offset, [&](Message message) {
    if (is_purged(*log_.read(), message)) return;
    message.reconsume_times = add_attempts(message.reconsume_times, deliveries);
    copy = Retries::encode_dead_letter(group, message);
  });
  if (!read && read.error().cause != Cause::not_found) return read;

  Status written = log_.write([&](Writer& writer) {
    if (deliveries_if_current(writer.state()) == 0) return Status{};
    if (Status staged = copy ? retries_.stage_dead_letter(writer, *copy) : Status{}; !staged) {
      return staged;
    }
    LeaseEdits edits;
    LeaseEnder{writer.state(), edits}.remove(leased, *find_lease(writer.state(), leased));
    edits.stage(writer);
    return Status{};
  });
  long_polls_.pass_turn(whole_topic(reader.topic), reader.group);
  return written;
}

}  // namespace keel::broker
