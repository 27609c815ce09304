#pragma once

#include <atomic>
#include <keel/memory.hpp>

#include "broker/hosting/interceptor.hpp"

namespace keel::broker {

/// Passes sends through the interceptors that are in force, in the file's order, and then stores
/// them. The sends to one topic keep their order, whichever threads they pass.
///
/// Threading: any thread.
class Interceptors {
 public:
  using Chain = std::vector<std::shared_ptr<Interceptor>>;
  /// As Producing::send.
  using Store = std::function<void(std::span<const Outgoing>, SendDone)>;

  Interceptors(Store store, std::shared_ptr<MemoryBudget> memory)
      : store_(std::move(store)), memory_(std::move(memory)) {}

  static Result<Chain> create(const std::vector<HostedPlugin>& plugins, PluginWatchdog& watchdog);
  void install(Chain chain);

  bool is_empty() const { return is_empty_.load(std::memory_order_relaxed); }
  void add_faults(std::vector<PluginFault>& faults) const;

  /// `origins` has an entry for each message. Both are borrowed for this call.
  void send(std::span<const Outgoing> messages, std::span<const SendOrigin> origins, SendDone done);

 private:
  struct Waiting;

  /// For a chain in which some plugins need their own threads.
  void send_by_topic(const Chain& chain, const InterceptedSends& sends, SendDone done);
  void advance(const std::shared_ptr<Waiting>& waiting, std::size_t step);
  void store(InterceptedSends& sends, SendDone done) const;

  const Store store_;
  const std::shared_ptr<MemoryBudget> memory_;
  /// The copies that wait for plugins' threads.
  const std::shared_ptr<MemoryBudget> copies_ =
      std::make_shared<MemoryBudget>(std::size_t{64} << 20);
  std::atomic<std::shared_ptr<const Chain>> chain_{std::make_shared<const Chain>()};
  std::atomic<bool> is_empty_ = true;
};

}  // namespace keel::broker
