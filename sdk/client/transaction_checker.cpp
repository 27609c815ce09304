#include "client/transaction_checker.hpp"

#include <functional>

#include "client/records.hpp"
#include "client/routes.hpp"
#include "remoting/requests/membership.hpp"
#include "remoting/requests/producing.hpp"

namespace keel::client {
namespace {

constexpr std::chrono::seconds producer_heartbeat_period{30};
constexpr std::chrono::seconds pause_before_new_heartbeat{1};
/// Past this, checks are dropped. The broker asks again.
constexpr std::size_t max_pending_check_bytes = std::size_t{64} << 20;

}  // namespace

Status end_transaction(Session& session, const std::string& address, std::string_view group,
                       const Receipt& half, Verdict verdict, bool was_asked) {
  const requests::EndTransaction request{.producer_group = group,
                                         .topic = half.queue.topic,
                                         .offset = half.offset,
                                         .position = half.position,
                                         .decision = verdict == Verdict::commit
                                                         ? system_flag::transaction_committed
                                                         : system_flag::transaction_rolled_back,
                                         .answers_check = was_asked,
                                         .unique_key = half.id,
                                         .transaction_id = half.id};
  return session.call(address, request, read_status);
}

void TransactionChecker::start() {
  thread_ = std::jthread{std::bind_front(&TransactionChecker::run, this)};
}

void TransactionChecker::notice(const std::string& address, const Command& request) {
  if (request.request_code() != RequestCode::check_transaction || !options_.checker) return;
  requests::CheckTransaction check;
  if (!read_fields(request, check)) return;
  Result<std::vector<Received>> messages = decode_records(check.body, check.broker);
  if (!messages) return session_.report(messages.error());
  if (messages->empty()) return;
  Receipt half{messages->front().id, messages->front().queue, check.offset, check.position};

  const std::scoped_lock lock{mutex_};
  if (pending_bytes_ > max_pending_check_bytes) return;
  pending_bytes_ += size_of(messages->front());
  pending_checks_.push_back({address, std::move(half), std::move(messages->front())});
  changed_.notify_one();
}

void TransactionChecker::send_heartbeats_soon() {
  const std::scoped_lock lock{mutex_};
  next_heartbeat_ = std::min(next_heartbeat_, Clock::now() + pause_before_new_heartbeat);
  changed_.notify_one();
}

void TransactionChecker::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::unique_lock lock{mutex_};
    const Clock::time_point due = next_heartbeat_;
    if (Clock::now() >= due) {
      next_heartbeat_ = Clock::now() + producer_heartbeat_period;
      lock.unlock();
      if (const Status sent = send_heartbeats(); !sent) {
        session_.report(sent.error());
        send_heartbeats_soon();
      }
    } else if (!pending_checks_.empty()) {
      const PendingCheck check = std::move(pending_checks_.front());
      pending_checks_.pop_front();
      pending_bytes_ -= size_of(check.message);
      lock.unlock();
      answer(check);
    } else {
      changed_.wait_until(lock, stop, due,
                          [&] { return !pending_checks_.empty() || next_heartbeat_ != due; });
    }
  }
}

// To every broker, because an earlier run of the program may have left a transaction on any.
Status TransactionChecker::send_heartbeats() {
  const Result<std::vector<BrokerSet>> sets = session_.brokers();
  if (!sets) return sets.error();
  const requests::Heartbeat request{session_.client_id(), {{options_.group}}};
  Status outcome;
  std::vector<std::future<Status>> answers;
  for (const BrokerSet& set : *sets) {
    const Result<std::string> master = address_of(set, Replica::master);
    if (master) answers.push_back(session_.begin(*master, request, read_status));
    if (!master) outcome = master.error();
  }
  return all_of({await_all(answers), outcome});
}

void TransactionChecker::answer(const PendingCheck& check) {
  Verdict verdict = Verdict::unknown;
  try {
    verdict = options_.checker(check.message);
  } catch (...) {
    session_.report_exception("the transaction checker");
  }
  if (verdict == Verdict::unknown) return;
  const Status told = end_transaction(session_, check.address, options_.group, check.half, verdict,
                                      /*was_asked=*/true);
  // A check that crosses a decision is routine.
  if (!told && told.error().cause != Cause::too_late) session_.report(told.error());
}

}  // namespace keel::client
