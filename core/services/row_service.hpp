#pragma once

#include <keel/services/rows.hpp>

#include "services/service.hpp"

namespace keel::services {

class RowService final : private Service, public Rows {
 public:
  using Service::Service;

  void put(const Caller& caller, std::string_view table, const Row& row,
           Done<Status> done) override {
    confirmed(check(caller, Action::manage), std::move(done),
              [&] { return broker.rows.put(table, row); });
  }

  Result<std::vector<Row>> list(const Caller& caller, std::string_view table,
                                std::string_view first, std::size_t count) const override {
    return if_allowed(check(caller, Action::manage),
                      [&] { return broker.rows.list(table, first, count); });
  }
};

}  // namespace keel::services
