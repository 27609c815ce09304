#include "client/checks.hpp"

#include <functional>

#include "client/records.hpp"
#include "client/routes.hpp"
#include "remoting/json_writer.hpp"

namespace keel::client {
namespace {

constexpr std::chrono::seconds producer_beat_period{30};
constexpr std::chrono::seconds pause_before_new_beat{1};
/// Past this, checks are dropped. The broker asks again.
constexpr std::size_t max_question_bytes = std::size_t{64} << 20;

}  // namespace

Status end_transaction(Session& session, const std::string& address, std::string_view group,
                       const Receipt& half, Verdict verdict, bool was_asked) {
  const auto write = [&](FrameWriter& frame) {
    frame.field("producerGroup", group)
        .field("topic", half.queue.topic)
        .field("tranStateTableOffset", half.offset)
        .field("commitLogOffset", half.position)
        .field("commitOrRollback", verdict == Verdict::commit
                                       ? system_flag::transaction_committed
                                       : system_flag::transaction_rolled_back)
        .field("fromTransactionCheck", was_asked)
        .field("msgId", half.id)
        .field("transactionId", half.id);
  };
  return session.call(address, RequestCode::end_transaction, write, read_status);
}

void Checks::start() { thread_ = std::jthread{std::bind_front(&Checks::run, this)}; }

void Checks::notice(const std::string& address, const Command& request) {
  if (request.request_code() != RequestCode::check_transaction || !options_.checker) return;
  remoting::FieldReader read{request.fields};
  Receipt half{.offset = read.required<QueueOffset>("tranStateTableOffset"),
               .position = read.required<Position>("commitLogOffset")};
  Result<std::vector<Received>> messages = decode_records(request.body, read.text_or("bname"));
  if (!messages) return session_.report(messages.error());
  if (!read.ok() || messages->empty()) return;
  half.id = messages->front().id;
  half.queue = messages->front().queue;

  const std::scoped_lock lock{mutex_};
  if (question_bytes_ > max_question_bytes) return;
  question_bytes_ += size_of(messages->front());
  questions_.push_back({address, std::move(half), std::move(messages->front())});
  changed_.notify_one();
}

void Checks::beat_soon() {
  const std::scoped_lock lock{mutex_};
  next_beat_ = std::min(next_beat_, Clock::now() + pause_before_new_beat);
  changed_.notify_one();
}

void Checks::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::unique_lock lock{mutex_};
    const Clock::time_point due = next_beat_;
    if (Clock::now() >= due) {
      next_beat_ = Clock::now() + producer_beat_period;
      lock.unlock();
      if (const Status beaten = beat(); !beaten) {
        session_.report(beaten.error());
        beat_soon();
      }
    } else if (!questions_.empty()) {
      const Question question = std::move(questions_.front());
      questions_.pop_front();
      question_bytes_ -= size_of(question.message);
      lock.unlock();
      answer(question);
    } else {
      changed_.wait_until(lock, stop, due,
                          [&] { return !questions_.empty() || next_beat_ != due; });
    }
  }
}

// To every broker, because an earlier run of the program may have left a transaction on any.
Status Checks::beat() {
  const Result<std::vector<BrokerSet>> sets = session_.brokers();
  if (!sets) return sets.error();
  const auto write = [&](FrameWriter& frame) {
    remoting::JsonWriter json{frame.body()};
    json.begin_object().member("clientID", session_.client_id()).key("producerDataSet");
    json.begin_array().begin_object().member("groupName", options_.group).end_object().end_array();
    json.end_object();
  };
  Status outcome;
  std::vector<std::future<Status>> answers;
  for (const BrokerSet& set : *sets) {
    const Result<std::string> master = address_of(set, Replica::master);
    if (master)
      answers.push_back(session_.begin(*master, RequestCode::heartbeat, write, read_status));
    if (!master) outcome = master.error();
  }
  return all_of({await_all(answers), outcome});
}

void Checks::answer(const Question& question) {
  Verdict verdict = Verdict::unknown;
  try {
    verdict = options_.checker(question.message);
  } catch (...) {
    session_.report_exception("the transaction checker");
  }
  if (verdict == Verdict::unknown) return;
  const Status told = end_transaction(session_, question.address, options_.group, question.half,
                                      verdict, /*was_asked=*/true);
  // A check that crosses a decision is routine.
  if (!told && told.error().cause != Cause::too_late) session_.report(told.error());
}

}  // namespace keel::client
