// Why Keel does not serve some of the requests that Apache's tools send.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace keel::remoting {

/// Empty for a request that Keel knows nothing of.
inline std::string_view why_refused(std::int32_t code) {
  struct Refusal {
    std::int32_t first = 0;
    std::int32_t last = 0;
    std::string_view reason;
  };
  constexpr std::string_view cleans_itself =
      "Keel deletes what has expired by itself. See `retention`.";
  constexpr std::string_view no_rocksdb = "Keel does not use RocksDB.";
  constexpr std::string_view own_replication =
      "Keel's replication is its own. See `keel cluster status`.";
  static constexpr auto refusals = std::to_array<Refusal>({
      {50, 54, "Keel's users are in its file, or are made by the ACL 2.0 commands of mqadmin 5."},
      {306, 306, cleans_itself},
      {316, 316, cleans_itself},
      {318, 319, "The name server's settings are in its file."},
      {321, 321, "Keel has no consume queue files. See `keel topic describe`."},
      {329, 329, cleans_itself},
      {354, 355, no_rocksdb},
      {513, 513, "Keel has no static topics."},
      {902, 903, "Keel has no broker containers. Run one process for each broker."},
      {907, 908, own_replication},
      {1'001, 1'011, "Keel has no controller. Its failover runs on etcd."},
      {2'001, 2'004,
       "Keel reads cold data on threads of its own, and has no limits to set on that."},
      {5'001, 5'001, "Keel has only one engine for timers."},
      {200'056, 200'056, no_rocksdb},
      {200'070, 200'072,
       "Keel serves lite topics through its own gRPC transport. Use that as the proxy."},
  });
  const auto* found = std::ranges::find_if(
      refusals, [code](const Refusal& one) { return code >= one.first && code <= one.last; });
  return found == refusals.end() ? std::string_view{} : found->reason;
}

}  // namespace keel::remoting
