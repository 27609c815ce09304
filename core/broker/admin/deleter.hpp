#pragma once

#include <keel/services/deleting.hpp>

#include "broker/directory.hpp"
#include "broker/log/ledger.hpp"
#include "broker/waiters.hpp"

namespace keel::broker {

/// The append that erases a topic's or a group's own row is the deletion. Ids are never reused, so
/// the rows that hung on it are only litter from then on, and are swept up afterwards.
class Deleter final : public Deleting {
 public:
  Deleter(Storage& storage, Ledger& ledger, Directory& directory, Waiters& waiters)
      : storage_(storage), ledger_(ledger), directory_(directory), waiters_(waiters) {}

  Status delete_topic(std::string_view name) override;
  Status delete_group(std::string_view name) override;

  /// Every group and topic, the broker's own too.
  Status delete_all();

 private:
  Status remove_topic(std::string_view name);
  Status erase_topic(Writer& writer, std::string_view name, const Topic& topic);

  Storage& storage_;
  Ledger& ledger_;
  Directory& directory_;
  Waiters& waiters_;
};

}  // namespace keel::broker
