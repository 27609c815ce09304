#pragma once

#include <condition_variable>
#include <keel/client/producer.hpp>
#include <memory>
#include <mutex>

#include "client/routes.hpp"

namespace keel::client {

/// What one request stores: a message or a batch, encoded.
struct Parcel {
  enum class Kind : std::uint8_t { single, one_way, batch, half };

  Kind kind = Kind::single;
  std::string topic;
  std::string message_group = {};
  std::int32_t flag = 0;
  std::string properties = {};
  std::string body = {};
  /// One for each message.
  std::vector<std::string> ids = {};
};

/// Chooses a queue for each parcel, and tries again after a failure.
///
/// Threading: any thread.
class Sender {
 public:
  /// A one-way parcel gets no receipts.
  using Done = std::function<void(Result<std::vector<Receipt>>)>;

  Sender(Session& session, Routes& routes, const ProducerOptions& options);

  /// After an error, `done` does not run.
  Status send(Parcel parcel, const QueueSelector& selector, Done done);
  void flush();

 private:
  struct Shipment;
  using ShipmentPtr = std::shared_ptr<Shipment>;

  Result<RoutePtr> route_for(const std::string& topic);
  void admit(std::size_t bytes);
  const Queue* next_healthy_queue(const Route& route);
  void attempt(const ShipmentPtr& shipment);
  void recover(const ShipmentPtr& shipment, const Error& error);
  void conclude(Shipment& shipment, Result<std::vector<Receipt>> outcome);

  Session& session_;
  Routes& routes_;
  const ProducerOptions& options_;

  std::mutex mutex_;
  std::condition_variable answered_;
  std::size_t unanswered_ = 0;
  std::size_t unanswered_bytes_ = 0;
  /// By topic, so that sending to several in turn still reaches every queue of each.
  std::map<std::string, std::size_t> turns_;
  std::map<std::string, Clock::time_point> shunned_until_;
};

}  // namespace keel::client
