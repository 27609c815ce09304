#pragma once

#include <keel/services/pulling.hpp>

#include "broker/admin/traffic.hpp"
#include "broker/consume/fetcher.hpp"
#include "broker/consume/filters.hpp"
#include "broker/consume/resetter.hpp"
#include "broker/consume/tail_guard.hpp"
#include "broker/directory.hpp"
#include "broker/groups/members.hpp"
#include "broker/log/message_reader.hpp"
#include "broker/waiters.hpp"

namespace keel::broker {

class Puller final : public Pulling {
 public:
  Puller(const Ledger& ledger, Directory& directory, const Members& members, Filters& filters,
         const MessageReader& messages, const Waiters& waiters, Fetcher& fetcher,
         Resetter& resetter, TailGuard& tail_guard, Traffic& traffic);

  Result<PullResult> pull(const PullRequest& request, MessageSink sink) override;

 private:
  Result<SharedSelector> selector_for(const PullRequest& request, const GroupConfig& group);
  Result<PullResult> read(const PullRequest& request, GroupQueue reader,
                          const SharedSelector& selector, MessageSink sink);
  QueueOffset where_to_read(const PullRequest& request, GroupQueue reader, QueueBounds bounds);

  const Ledger& ledger_;
  Directory& directory_;
  const Members& members_;
  Filters& filters_;
  const MessageReader& messages_;
  const Waiters& waiters_;
  Fetcher& fetcher_;
  Resetter& resetter_;
  TailGuard& tail_guard_;
  Traffic& traffic_;
};

}  // namespace keel::broker
