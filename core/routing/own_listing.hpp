#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <keel/host.hpp>
#include <keel/result.hpp>
#include <keel/types.hpp>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace keel::routing {

/// What the name servers have answered to the own broker's registrations, and so whether a master
/// that was not elected may serve. Two such masters with one name would each take messages that the
/// other's consumers never see.
///
/// Threading: any thread.
class OwnListing {
 public:
  OwnListing(Host host, std::size_t name_servers) : host_(host), name_servers_(name_servers) {}

  /// Returns whether the broker has just lost its place until its next start.
  bool report(const std::string& name_server, const Status& outcome, bool is_named_master);

  /// Makes the broker lose its place until its next start.
  void supersede(const std::string& reason);

  /// The reason for which the broker has lost its place, if that is the promotion of a slave.
  std::optional<std::string> displacement() const;

  /// Describes the messages that the own log holds from a position on. Empty if there are none.
  using DescribeStranded = std::function<std::string(Position)>;
  /// Call it before the broker starts.
  void describe_stranded_with(DescribeStranded describe) { describe_ = std::move(describe); }

  /// For a refused master: adds to its refusal what the promoted one lacks, and logs any change.
  /// It reads the broker's state, so call it with no lock held, and only while the broker runs.
  void count_stranded();

  /// Waits until a name server has listed or refused the broker, or all have failed to answer.
  void await_answer(std::chrono::milliseconds time);

  /// Fails while another master has the broker's place.
  Status may_serve() const;
  bool is_superseded() const;
  std::map<std::string, Status> outcomes() const;

 private:
  void refuse(const std::string& reason, bool is_final);

  const Host host_;
  const std::size_t name_servers_;
  std::atomic<bool> is_refused_ = false;
  DescribeStranded describe_;

  mutable std::mutex mutex_;
  std::condition_variable reported_;
  std::map<std::string, Status> outcomes_;
  std::string reason_;
  std::string refusal_;
  std::optional<std::string> displacement_;
  bool is_superseded_ = false;
};

}  // namespace keel::routing
