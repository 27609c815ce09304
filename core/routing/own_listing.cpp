#include "routing/own_listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "routing/promotions.hpp"

namespace keel::routing {
namespace {

bool is_verdict(const Status& outcome) {
  return outcome || outcome.error().cause == Cause::busy ||
         outcome.error().cause == Cause::too_late;
}

}  // namespace

bool OwnListing::report(const std::string& name_server, const Status& outcome,
                        bool is_named_master) {
  const std::scoped_lock lock{mutex_};
  if (is_superseded_) return false;
  outcomes_[name_server] = outcome;
  reported_.notify_all();
  if (!is_named_master) return false;

  // Name servers may list different masters. Both masters go by the first that answers.
  const auto all = outcomes_ | std::views::values;
  const auto verdict = std::ranges::find_if(all, is_verdict);
  if (verdict == all.end()) return false;
  if (const Status& decisive = *verdict; !decisive) {
    refuse(decisive.error().message, decisive.error().cause == Cause::too_late);
  } else if (is_refused_.exchange(false)) {
    host_.info("the other master has left the routes, so this one serves");
  }
  return is_superseded_;
}

void OwnListing::supersede(const std::string& reason) {
  const std::scoped_lock lock{mutex_};
  if (!is_superseded_) refuse(reason, /*is_final=*/true);
}

void OwnListing::refuse(const std::string& reason, bool is_final) {
  is_superseded_ = is_final;
  reason_ = reason;
  if (is_final && tells_of_promotion(reason)) {
    displacement_ = reason;
    refusal_ = "this master serves nothing: " + reason;
  } else {
    refusal_ = fmt::format("this master serves nothing {}: {}",
                           is_final ? "until it is restarted" : "for now", reason);
  }
  if (!is_refused_.exchange(true) || is_final) host_.error(refusal_);
}

std::optional<std::string> OwnListing::displacement() const {
  const std::scoped_lock lock{mutex_};
  return displacement_;
}

void OwnListing::count_stranded() {
  std::unique_lock lock{mutex_};
  const std::string reason = is_superseded_ ? reason_ : "";
  lock.unlock();
  const std::optional<Position> position = promotion_position_in(reason);
  const std::string stranded = position ? describe_(*position) : "";
  if (stranded.empty()) return;
  const std::string refusal =
      fmt::format("this master serves nothing: {} But first: {}", reason, stranded);
  lock.lock();
  if (std::exchange(refusal_, refusal) != refusal) host_.error(refusal);
}

void OwnListing::await_answer(std::chrono::milliseconds time) {
  std::unique_lock lock{mutex_};
  reported_.wait_for(lock, time, [&] {
    return outcomes_.size() == name_servers_ ||
           std::ranges::any_of(outcomes_ | std::views::values, is_verdict);
  });
}

Status OwnListing::may_serve() const {
  if (!is_refused_.load()) return {};
  const std::scoped_lock lock{mutex_};
  return Error{Cause::unavailable, refusal_};
}

bool OwnListing::is_superseded() const {
  const std::scoped_lock lock{mutex_};
  return is_superseded_;
}

std::map<std::string, Status> OwnListing::outcomes() const {
  const std::scoped_lock lock{mutex_};
  return outcomes_;
}

}  // namespace keel::routing
