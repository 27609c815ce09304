#pragma once

#include <functional>
#include <keel/services/routing.hpp>
#include <map>
#include <mutex>
#include <string>

namespace keel::routing {

class NameSettingsTable final : public NameSettings {
 public:
  /// Stores a change before it takes effect. It has the arguments of `put`.
  using Store = std::function<Status(std::string_view, std::string_view, std::string_view)>;
  using Sections = std::map<std::string, std::map<std::string, std::string>, std::less<>>;

  /// Replaces the contents with those that `store` holds.
  void restore(Sections sections, Store store);

  std::optional<std::string> find(std::string_view section, std::string_view key) const override;
  std::map<std::string, std::string> list(std::string_view section) const override;

  std::optional<OrderSetting> order_of(std::string_view topic) const override;

  /// An empty value erases the key.
  Status put(std::string_view section, std::string_view key, std::string_view value);

  /// Takes the setting if it is later than the one that is known. Gives whether it was.
  Result<bool> merge(const OrderSetting& setting);

 private:
  /// Taken before `mutex_`, so that a setting and its time change together.
  std::mutex merge_mutex_;
  mutable std::mutex mutex_;
  Sections sections_;
  Store store_;
};

}  // namespace keel::routing
