#pragma once

#include <keel/filter.h>

#include <keel/message.hpp>
#include <keel/result.hpp>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "broker/hosting/hosted_plugin.hpp"
#include "common/call_meter.hpp"

namespace keel::broker {

/// One compiled expression.
///
/// Threading: any thread.
class CompiledFilter {
 public:
  /// Takes over `compiled`.
  CompiledFilter(const HostedPlugin& plugin, void* compiled);
  CompiledFilter(const CompiledFilter&) = delete;
  CompiledFilter& operator=(const CompiledFilter&) = delete;
  ~CompiledFilter();

  /// If there are any, a message with another hash cannot match. Sorted.
  std::span<const std::int32_t> tag_hashes() const { return tag_hashes_; }

  /// A failure is logged and counted here. The caller must leave that message in its queue.
  Result<bool> matches(const Message& message);

 private:
  Error report_failure(const Message& message, const keel_error& error);

  HostedPlugin plugin_;
  const keel_filter& table_;
  void* compiled_;
  const CallMeter meter_{plugin_.host};
  std::vector<std::int32_t> tag_hashes_;

  std::mutex mutex_;
  TimeMs quiet_until_ = 0;
  std::uint32_t calls_ = 0;
};

/// Null selects every message.
using SharedFilter = std::shared_ptr<CompiledFilter>;

}  // namespace keel::broker
