#pragma once

#include <keel/services/deleting.hpp>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/log/broker_log.hpp"
#include "broker/log/long_polls.hpp"
#include "broker/retention/sweeper.hpp"

namespace keel::broker {

/// The append that erases a topic's or a group's own row is the deletion. Ids are never reused, so
/// the rows that belonged to it mean nothing from then on, and the sweeper erases them.
class Deleter {
 public:
  Deleter(Storage& storage, BrokerLog& log, CatalogManager& catalog, LongPolls& long_polls,
          Sweeper& sweeper)
      : storage_(storage),
        log_(log),
        catalog_(catalog),
        long_polls_(long_polls),
        sweeper_(sweeper) {}

  Status delete_topic(std::string_view name);
  Status delete_group(std::string_view name);

  /// Every group and topic, the broker's own too.
  Status delete_all();

 private:
  Status remove_topic(std::string_view name);
  /// Erases the request modes that `list` gives, a step at a time, until it gives none.
  Status erase_modes(FunctionRef<std::vector<NamePair>(const State&)> list);
  Status erase_topic(Writer& writer, std::string_view name, const Topic& topic);

  Storage& storage_;
  BrokerLog& log_;
  CatalogManager& catalog_;
  LongPolls& long_polls_;
  Sweeper& sweeper_;
};

}  // namespace keel::broker
