#pragma once

#include <keel/function_ref.hpp>

#include "common/memory_share.hpp"
#include "http/refusal.hpp"

namespace keel::http {

/// Charges responses to the node's memory budget until they have been written. Only large ones are
/// ever refused: the server's limit on connections bounds what the small ones take.
///
/// Ownership: it outlives the responses.
/// Threading: any thread.
class ResponseMemory {
 public:
  explicit ResponseMemory(MemoryBudget& budget) : share_(budget, 2 * bytes_to_build) {}

  Response charge(Response response) {
    response.memory = share_.hold(response.body.capacity());
    return response;
  }

  /// For a response that may turn out to be large.
  Response charge_or_refuse(Response response) {
    const std::size_t bytes = response.body.size();
    const Status room = bytes < large_bytes ? Status{} : share_.check_room(bytes, "this response");
    return room ? charge(std::move(response)) : refusal(room.error(), 503);
  }

  /// For one that is expected to be large. It sets room aside first.
  Response build_large(FunctionRef<Response()> build) {
    if (const Status room = share_.check_room(bytes_to_build, "another response"); !room)
      return refusal(room.error(), 503);
    const std::shared_ptr<void> while_building = share_.hold(bytes_to_build);
    return charge(build());
  }

 private:
  static constexpr std::size_t large_bytes = std::size_t{1} << 20;
  /// An estimate.
  static constexpr std::size_t bytes_to_build = std::size_t{8} << 20;

  MemoryShare share_;
};

}  // namespace keel::http
