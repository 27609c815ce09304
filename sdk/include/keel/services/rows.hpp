// Rows that a transport keeps in the broker's log, such as the sessions of its protocol.
#pragma once

#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

inline constexpr std::size_t max_row_key_bytes = 1'024;
inline constexpr std::size_t max_row_value_bytes = std::size_t{64} << 10;

struct Row {
  std::string key;
  std::string value;
};

/// The rows are replicated, never expire, and count against the memory budget. `table` keeps the
/// plugins apart, so start it with your plugin's name. Only an admin may call, such as
/// `Guard::node`.
///
/// Threading: any thread.
class Rows {
 public:
  /// An empty value erases the row. It is answered once it is as safe as an acknowledged send.
  virtual void put(const Caller& caller, std::string_view table, const Row& row,
                   Done<Status> done) = 0;

  /// The rows whose keys are `first` or later, in order: at most `count`, and at most 1,024.
  virtual Result<std::vector<Row>> list(const Caller& caller, std::string_view table,
                                        std::string_view first, std::size_t count) const = 0;

 protected:
  ~Rows() = default;
};

}  // namespace keel
