#pragma once

#include <keel/services/rows.hpp>

#include "broker/log/broker_log.hpp"

namespace keel::broker {

/// As in keel/services/rows.hpp.
class RowKeeper {
 public:
  explicit RowKeeper(BrokerLog& log) : log_(log) {}

  Status put(std::string_view table, const Row& row);
  std::vector<Row> list(std::string_view table, std::string_view first, std::size_t count) const;

 private:
  BrokerLog& log_;
};

}  // namespace keel::broker
