#include "broker/pop/lease_keeper.hpp"

#include <algorithm>
#include <keel/names.hpp>

#include "broker/log/leases.hpp"
#include "broker/pop/lease_ender.hpp"
#include "broker/pop/retry_queues.hpp"
#include "broker/state/attempts.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

bool is_retried(const LeaseId& id) { return id.queue_id >= retry_queue_base; }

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
    const QueueKey queue = is_retried(id) ? queue_key(retries, id.queue_id - retry_queue_base)
                                          : queue_key(topic, id.queue_id);
    return {{group, queue}, id.offset};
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

std::optional<Lease> end_lease(Lease /*lease*/, TimeMs /*now*/) { return std::nullopt; }

}  // namespace

Status check_invisible_time(std::int64_t invisible_ms) {
  if (invisible_ms >= 0 && invisible_ms <= max_invisible_ms) return {};
  return fail(Cause::invalid_argument, "an invisible time of {} ms is not valid. Use 0 to 7 days.",
              invisible_ms);
}

std::vector<Result<LeaseState>> LeaseKeeper::replace(std::span<const Acknowledgement> named,
                                                     Replace change) {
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
        if (*outcomes[i] != LeaseState::current) continue;
        const std::optional<Lease> next = change(*lease, writer.now());
        next ? edits.set(message, *next) : leases.acknowledge(message, *lease);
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

  // An ordered queue may be free now, or a message visible sooner.
  readers.erase(std::ranges::unique(readers).begin(), readers.end());
  for (const NamedReader& one : readers) long_polls_.pass_turn(whole_topic(one.topic), one.group);
  return outcomes;
}

Result<std::vector<LeaseState>> LeaseKeeper::replace(std::string_view group, std::string_view topic,
                                                     std::span<const LeaseId> leases,
                                                     Replace change) {
  std::vector<Acknowledgement> named;
  named.reserve(leases.size());
  for (const LeaseId& lease : leases) named.push_back({group, topic, lease});
  std::vector<LeaseState> states;
  states.reserve(leases.size());
  for (const Result<LeaseState>& outcome : replace(named, change)) {
    if (!outcome) return outcome.error();
    states.push_back(*outcome);
  }
  return states;
}

std::vector<Result<LeaseState>> LeaseKeeper::ack(std::span<const Acknowledgement> acks) {
  return replace(acks, &end_lease);
}

Result<std::vector<LeaseState>> LeaseKeeper::ack(std::string_view group, std::string_view topic,
                                                 std::span<const LeaseId> leases) {
  return replace(group, topic, leases, &end_lease);
}

Result<std::vector<LeaseState>> LeaseKeeper::extend(std::string_view group, std::string_view topic,
                                                    std::span<const LeaseId> leases,
                                                    std::int64_t invisible_ms) {
  if (Status valid = check_invisible_time(invisible_ms); !valid) return valid.error();
  return replace(group, topic, leases, [&](Lease lease, TimeMs now) {
    lease.visible_at = now + invisible_ms;
    return std::optional{lease};
  });
}

Result<LeaseId> LeaseKeeper::change_invisible(std::string_view group, std::string_view topic,
                                              const LeaseId& lease, std::int64_t invisible_ms) {
  if (Status valid = check_invisible_time(invisible_ms); !valid) return valid.error();
  LeaseId renewed = lease;
  const auto states = replace(group, topic, {&lease, 1}, [&](Lease changed, TimeMs now) {
    changed.taken_at = renewed.taken_at = lease_name(log_.clock().to_wall(now), changed.taken_at);
    changed.visible_at = now + std::max<std::int64_t>(invisible_ms, 1);
    changed.attempt = 0;  // Its reply did arrive.
    return std::optional{changed};
  });
  if (!states) return states.error();
  if (states->front() == LeaseState::current) return renewed;
  return fail(Cause::too_late,
              "the lease on offset {} of queue {} is stale: the message has been acknowledged, "
              "delivered again or given a newer lease.",
              lease.offset, lease.queue_id);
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
