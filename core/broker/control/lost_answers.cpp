#include "broker/control/lost_answers.hpp"

namespace keel::broker {

void LostAnswers::start(const Faults& faults) {
  const std::scoped_lock lock{mutex_};
  faults_ = faults;
  sends_ = 0;
  random_.seed(1);
  is_on_ = faults.lost_answers > 0;
}

SendDone LostAnswers::wrap(std::span<const Outgoing> messages, SendDone done) {
  std::vector<bool> is_lost;
  const std::scoped_lock lock{mutex_};
  for (const Outgoing& one : messages) {
    const bool is_aimed_at = !one.continues_batch &&
                             (faults_.topic.empty() || faults_.topic == one.message.topic) &&
                             (++sends_ == faults_.nth || faults_.nth == 0);
    is_lost.push_back(one.continues_batch
                          ? bool{is_lost.back()}
                          : is_aimed_at && std::cmp_less(random_() % 100, faults_.lost_answers));
  }
  return [is_lost, done = std::move(done)](std::vector<Result<Receipt>> outcomes) {
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      if (!is_lost[i] || !outcomes[i]) continue;
      outcomes[i] = Error{Cause::io, "cannot answer, because the fault lost_answers says so"};
    }
    done(std::move(outcomes));
  };
}

}  // namespace keel::broker
