#include "master_slave/tail_recovery.hpp"

#include <tuple>

namespace keel::replication {

Status TailRecovery::handle_slave(Link& link, const ReplicaStatus& slave) {
  const std::scoped_lock lock{mutex_};
  if (!has_id(unheard_, slave.member.id)) return {};
  const Result<ReplicaStatus> own = replica_.receiver().status();
  if (!own) return own.error();

  const bool is_ahead =
      slave.history.lineage == own->history.lineage &&
      std::tie(slave.log.epoch, slave.log.end) > std::tie(own->log.epoch, own->log.end);
  if (is_ahead) {
    Status copied = link.send_hello(*own);
    if (copied) copied = replica_.receiver().copy(link, slave, slave.log.end);
    if (!copied) return copied;
  }
  is_confirmed_complete_ = slave.is_whole && unheard_.contains(slave.member);
  std::erase_if(unheard_, [&](Member member) {
    return is_confirmed_complete_ || member.id == slave.member.id;
  });
  heard_.notify_all();
  return {};
}

bool TailRecovery::wait(const std::stop_token& stop, Duration time) {
  std::unique_lock lock{mutex_};
  return heard_.wait_for(lock, stop, time, [&] { return unheard_.empty(); });
}

bool TailRecovery::finish() {
  const std::scoped_lock lock{mutex_};
  unheard_.clear();
  return is_confirmed_complete_;
}

}  // namespace keel::replication
