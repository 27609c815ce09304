#include <condition_variable>
#include <deque>
#include <keel/client/pull_consumer.hpp>
#include <mutex>
#include <utility>

#include "client/queue_reader.hpp"

namespace keel::client {
namespace {

/// So that a caller who polls again after each error does not spin.
constexpr Duration pause_after_failed_pull{250};

}  // namespace

struct PullConsumer::Parts {
  struct Cursor {
    QueueOffset position = 0;
    /// Names the latest pull. The answer to any other comes from before a seek.
    std::uint64_t pull = 0;
    std::int64_t topic_id = 0;
  };
  struct Answer {
    Queue queue;
    std::uint64_t pull = 0;
    Result<Pulled> pulled;
  };

  explicit Parts(PullConsumerOptions given) : options(std::move(given)) {}
  ~Parts() { session.close(); }

  void pull(const Queue& queue, Cursor& cursor) {
    cursor.pull = ++last_pull;
    reader.pull({queue, cursor.position, parsed_filter, options.pull_batch},
                [this, queue, pull = cursor.pull](Result<Pulled> pulled) {
                  const std::scoped_lock lock{mutex};
                  answers.push_back({queue, pull, std::move(pulled)});
                  answered.notify_one();
                });
  }

  /// Starts the pulls that are due, and says when the next one is.
  Clock::time_point resume_paused() {
    while (!paused.empty() && paused.front().first <= Clock::now()) {
      const auto cursor = cursors.find(paused.front().second);
      if (cursor != cursors.end() && cursor->second.pull == 0) pull(cursor->first, cursor->second);
      paused.pop_front();
    }
    return paused.empty() ? Clock::time_point::max() : paused.front().first;
  }

  std::optional<Answer> next_answer(Clock::time_point deadline) {
    std::unique_lock lock{mutex};
    if (!answered.wait_until(lock, deadline, [this] { return !answers.empty(); })) return {};
    Answer answer = std::move(answers.front());
    answers.pop_front();
    return answer;
  }

  Status check_filter_once() {
    if (is_filter_checked || cursors.empty()) return {};
    const Result<RoutePtr> route = routes.find(cursors.begin()->first.topic);
    Status checked =
        route ? parsed_filter.check_on_broker(session, **route, options.group) : route.error();
    is_filter_checked = checked.ok();
    return checked;
  }

  const PullConsumerOptions options;
  const ParsedFilter parsed_filter{options.filter};
  Session session{options.connection};
  Routes routes{session};
  QueueReader reader{session, routes, options.group};

  // The caller's own.
  std::map<Queue, Cursor> cursors;
  std::deque<std::pair<Clock::time_point, Queue>> paused;
  std::uint64_t last_pull = 0;
  bool is_filter_checked = false;

  std::mutex mutex;
  std::condition_variable answered;
  std::deque<Answer> answers;
};

Result<PullConsumer> PullConsumer::create(PullConsumerOptions options) {
  Result<Connection> connection = complete(std::move(options.connection));
  if (!connection) return connection.error();
  options.connection = std::move(*connection);
  const Status valid = all_of({check_name("group", options.group), check_filter(options.filter),
                               check_range("pull_batch", options.pull_batch, 1, 1'024)});
  if (!valid) return valid.error();
  return PullConsumer{std::make_unique<Parts>(std::move(options))};
}

PullConsumer::PullConsumer(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
PullConsumer::PullConsumer(PullConsumer&&) noexcept = default;
PullConsumer& PullConsumer::operator=(PullConsumer&&) noexcept = default;
PullConsumer::~PullConsumer() = default;

Result<std::vector<Queue>> PullConsumer::queues(const std::string& topic) {
  const Result<RoutePtr> route = parts_->routes.fetch(topic);
  if (!route) return route.error();
  return (*route)->readable;
}

Result<QueueOffset> PullConsumer::find(const Queue& queue, Start start) {
  return parts_->reader.find(queue, start);
}

Result<std::optional<QueueOffset>> PullConsumer::committed(const Queue& queue) {
  return parts_->reader.committed(queue);
}

void PullConsumer::seek(const Queue& queue, QueueOffset offset) {
  parts_->pull(queue, parts_->cursors[queue] = {.position = offset});
}

void PullConsumer::release(const Queue& queue) { parts_->cursors.erase(queue); }

std::optional<QueueOffset> PullConsumer::position(const Queue& queue) const {
  const auto cursor = parts_->cursors.find(queue);
  if (cursor == parts_->cursors.end()) return std::nullopt;
  return cursor->second.position;
}

Result<std::vector<Received>> PullConsumer::poll(Duration wait) {
  constexpr Duration longest_wait = std::chrono::days{365};
  const Clock::time_point deadline = Clock::now() + std::min(wait, longest_wait);
  do {
    std::optional<Parts::Answer> answer =
        parts_->next_answer(std::min(deadline, parts_->resume_paused()));
    if (!answer) continue;
    const auto found = parts_->cursors.find(answer->queue);
    if (found == parts_->cursors.end() || found->second.pull != answer->pull) continue;

    Parts::Cursor& cursor = found->second;
    if (const Status valid = parts_->check_filter_once(); !valid) answer->pulled = valid.error();
    if (!answer->pulled) {
      cursor.pull = 0;
      parts_->paused.emplace_back(Clock::now() + pause_after_failed_pull, answer->queue);
      return answer->pulled.error();
    }
    const std::int64_t earlier_topic = std::exchange(cursor.topic_id, answer->pulled->topic_id);
    if (earlier_topic != 0 && cursor.topic_id != 0 && earlier_topic != cursor.topic_id) {
      // The position belongs to a deleted topic, so all of this one is new.
      answer->pulled = Pulled{.next = answer->pulled->queue_start};
    }
    cursor.position = answer->pulled->next;
    parts_->pull(answer->queue, cursor);
    if (!answer->pulled->messages.empty()) return std::move(answer->pulled->messages);
  } while (Clock::now() < deadline);
  return std::vector<Received>{};
}

Status PullConsumer::commit() {
  std::vector<std::future<Status>> answers;
  for (const auto& [queue, cursor] : parts_->cursors) {
    answers.push_back(parts_->reader.commit(queue, cursor.position));
  }
  return await_all(answers);
}

Status PullConsumer::commit(const Queue& queue, QueueOffset next) {
  return parts_->reader.commit(queue, next).get();
}

}  // namespace keel::client
