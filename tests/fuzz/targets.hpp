// Each target feeds any bytes to one family of parsers. A crash, a throw or a hang is a finding.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace keel::fuzz {

using Inputs = std::vector<std::string>;

struct Target {
  const char* name;
  void (*run)(std::string_view input);
  /// Valid inputs, from which the others are made.
  Inputs (*samples)();
};

/// Parts the texts of one input, and the requests.
inline constexpr char part_separator = '\x1e';

extern const Target frames, json, texts, sql92, requests, recovery, replication_stream, importer,
    archived_object, users_file, backup, http_requests, s3_answers;

inline std::vector<Target> all_targets() {
  return {frames,
          json,
          texts,
          sql92,
          requests,
          recovery,
          replication_stream,
          importer,
          archived_object,
          users_file,
          backup,
          http_requests,
          s3_answers};
}

inline void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

}  // namespace keel::fuzz
