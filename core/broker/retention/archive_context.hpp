#pragma once

#include "broker/archive/object_writer.hpp"
#include "broker/retention/archive_claim.hpp"
#include "common/retention_rules.hpp"

namespace keel::broker {

/// What the tasks that a leader runs on the archive share.
struct ArchiveContext {
  ObjectSource& source;
  BrokerLog& log;
  ArchiveClaim& claim;
  RetentionRules rules;
  Host host;

  /// Gives the object's row, which is not written yet.
  Result<ArchivedObject> upload(ObjectWriter& writer, Position end) const {
    Result<ArchivedObject> object = writer.finish();
    if (!object) return object;
    object->end = end;
    if (Status put = source.archive.put(object->name, writer.bytes()); !put) return put.error();
    return object;
  }

  /// Writes only if this replica has led all the time since it was in `epoch`.
  Status write_in(Epoch epoch, FunctionRef<void(Writer&)> work) const {
    return log.write_step([&](Writer& writer) -> Status {
      if (writer.epoch() != epoch) return Commits::not_leading();
      work(writer);
      return {};
    });
  }
};

}  // namespace keel::broker
