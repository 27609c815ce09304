#pragma once

#include <keel/services/explaining.hpp>
#include <keel/services/finding.hpp>

#include "services/service.hpp"

namespace keel::services {

/// Serves the look-ups and lists of messages.
class LookupService final : private Service, public Finding, public Explaining {
 public:
  using Service::Service;

  void read(const Caller& caller, QueueName queue, QueueOffset from, std::int32_t count,
            Done<Result<QueueStretch>> done) override;
  void by_key(const Caller& caller, const KeyQuery& query,
              Done<Result<std::vector<OwnedMessage>>> done) override;
  void by_position(const Caller& caller, Position position,
                   Done<Result<OwnedMessage>> done) override;
  void list_by_key(const Caller& caller, const KeyListing& listing,
                   Done<Result<ListingPart>> done) override;
  void list_topic(const Caller& caller, const TopicListing& listing,
                  Done<Result<ListingPart>> done) override;
  void by_id(const Caller& caller, std::string_view topic, std::string_view id,
             Answer done) override;
  void by_offset(const Caller& caller, std::string_view group, QueueName queue, QueueOffset offset,
                 Answer done) override;
};

}  // namespace keel::services
