// Keel's own requests about a broker's archive.
#pragma once

#include <keel/types.hpp>

#include "remoting/description.hpp"

namespace keel::remoting::requests {

/// The reply to `keel_archive_state`, which has no fields. It follows `Vitals`.
struct ArchiveStateReply {
  JsonField<"hasArchive", bool> has_archive;
  /// Negative if the storage does not delete by age.
  JsonField<"logRetentionMs", TimeMs> log_retention_ms;
  JsonField<"location"> location;
  JsonField<"objects", std::uint64_t> objects;
  JsonField<"bytes", std::uint64_t> bytes;
  JsonField<"inheritedBytes", std::uint64_t> inherited_bytes;
  JsonField<"waitingBytes", std::uint64_t> waiting_bytes;
  JsonField<"waitingMs", TimeMs> waiting_ms;
  JsonField<"longestCallMs", TimeMs> longest_call_ms;
  JsonField<"fault"> fault;
  JsonField<"damage", std::vector<std::string_view>> damage;
};

/// The reply to `keel_adopt_archive`, which has no fields.
struct AdoptArchiveReply {
  Required<"inheritedBytes", std::uint64_t> inherited_bytes;
};

}  // namespace keel::remoting::requests
