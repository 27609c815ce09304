#pragma once

#include <condition_variable>
#include <keel/client/producer.hpp>
#include <memory>
#include <mutex>

#include "client/routes.hpp"

namespace keel::client {

/// The encoded message or batch that one send request carries.
struct Payload {
  enum class Kind : std::uint8_t { single, one_way, batch, half };

  Kind kind = Kind::single;
  std::string topic;
  std::string order_key = {};
  std::int32_t flag = 0;
  std::string properties = {};
  std::string body = {};
  /// One for each message.
  std::vector<std::string> ids = {};
};

/// Sends messages. It chooses a queue for each, and tries again after a failure.
///
/// Threading: any thread.
class Sender {
 public:
  /// A one-way send gets no receipts.
  using Done = std::function<void(Result<std::vector<Receipt>>)>;

  Sender(Session& session, Routes& routes, const ProducerOptions& options);

  /// After an error, `done` does not run.
  Status send(Payload payload, const QueueSelector& selector, Done done);
  void flush();

 private:
  struct PendingSend;
  using PendingSendPtr = std::shared_ptr<PendingSend>;

  Result<RoutePtr> route_for(const std::string& topic);
  void admit(std::size_t bytes);
  const Queue* next_healthy_queue(const Route& route);
  void attempt(const PendingSendPtr& pending);
  void retry_or_fail(const PendingSendPtr& pending, const Error& error);
  void finish(PendingSend& pending, Result<std::vector<Receipt>> outcome);

  Session& session_;
  Routes& routes_;
  const ProducerOptions& options_;

  std::mutex mutex_;
  std::condition_variable answered_;
  std::size_t unanswered_ = 0;
  std::size_t unanswered_bytes_ = 0;
  /// By topic, so that sending to several in turn still reaches every queue of each.
  std::map<std::string, std::size_t> turns_;
  std::map<std::string, Clock::time_point> avoided_until_;
};

}  // namespace keel::client
