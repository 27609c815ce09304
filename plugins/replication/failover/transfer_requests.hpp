#pragma once

#include <cstdint>
#include <future>
#include <keel/result.hpp>
#include <mutex>
#include <optional>
#include <utility>

namespace keel::replication {

/// Passes one request at a time for a transfer of the leadership to the election loop.
///
/// Threading: any thread.
class TransferRequests {
 public:
  struct Request {
    std::optional<std::uint32_t> to;
    /// Gets the new leader's id.
    std::promise<Result<std::uint32_t>> outcome = {};
  };

  std::future<Result<std::uint32_t>> add(std::optional<std::uint32_t> to) {
    Request request{to};
    auto outcome = request.outcome.get_future();
    const std::scoped_lock lock{mutex_};
    if (waiting_) {
      request.outcome.set_value(
          Error{Cause::unavailable, "another transfer is under way. Try again."});
    } else {
      waiting_ = std::move(request);
    }
    return outcome;
  }

  std::optional<Request> take() {
    const std::scoped_lock lock{mutex_};
    return std::exchange(waiting_, std::nullopt);
  }

 private:
  std::mutex mutex_;
  std::optional<Request> waiting_;
};

}  // namespace keel::replication
