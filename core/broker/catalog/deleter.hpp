#pragma once

#include <keel/services/deleting.hpp>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/log/broker_log.hpp"
#include "broker/log/long_polls.hpp"

namespace keel::broker {

/// The append that erases a topic's or a group's own row is the deletion. Ids are never reused, so
/// the rows that hung on it are only litter from then on, and are swept up afterwards.
class Deleter {
 public:
  Deleter(Storage& storage, BrokerLog& log, CatalogManager& catalog, LongPolls& long_polls)
      : storage_(storage), log_(log), catalog_(catalog), long_polls_(long_polls) {}

  Status delete_topic(std::string_view name);
  Status delete_group(std::string_view name);

  /// Every group and topic, the broker's own too.
  Status delete_all();

 private:
  Status remove_topic(std::string_view name);
  Status erase_topic(Writer& writer, std::string_view name, const Topic& topic);

  Storage& storage_;
  BrokerLog& log_;
  CatalogManager& catalog_;
  LongPolls& long_polls_;
};

}  // namespace keel::broker
