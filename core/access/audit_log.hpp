#pragma once

#include <functional>
#include <keel/host.hpp>
#include <keel/result.hpp>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace keel::access {

/// The name and the value of each field of a line.
using AuditFields = std::span<const std::pair<std::string_view, std::string_view>>;

struct AuditEntry {
  std::string_view user;
  std::string_view address;
  std::string_view action;
  std::string_view subject;
  /// The address of the node that has passed the request on, if one has.
  std::string_view via = {};
};

/// Records who changed what, and who was refused. Any client can cause refusals and failures, so
/// their lines are limited.
///
/// Threading: any thread, except for `open`.
class AuditLog {
 public:
  using Write = std::function<void(AuditFields)>;

  /// Until this is called, nothing is recorded.
  void open(Host host, Write write);

  void record(const AuditEntry& entry, const Status& outcome);

 private:
  struct Output {
    Host host;
    Counter left_out;
    Write write;
  };

  /// Whether a line that is limited may be written. It first reports what has been left out.
  bool admit(const Output& output, const AuditEntry& entry, bool is_limited);

  std::optional<Output> output_;
  std::mutex mutex_;
  TimeMs period_end_ = 0;
  int lines_ = 0;
  /// By address and user.
  std::map<std::pair<std::string, std::string>, int> lines_by_client_;
  std::uint64_t left_out_ = 0;
};

}  // namespace keel::access
