#include <keel/storage.hpp>

#include "commitlog/backup.hpp"
#include "commitlog/commitlog.hpp"
#include "commitlog/mappings.hpp"
#include "commitlog/read_only_log.hpp"
#include "commitlog/restore.hpp"
#include "commitlog/settings.hpp"
#include "commitlog/store_check.hpp"

namespace {

keel::TimeMs retention_ms_of(keel::Host host) {
  return keel::storage::Settings::read(host).retention_ms;
}

}  // namespace

const keel_plugin* keel_plugin_entry() {
  namespace storage = keel::storage;
  return keel::storage_plugin<storage::CommitLog::open, storage::check_store>(
      {.name = "commitlog",
       .version = KEEL_VERSION,
       .summary = "Keeps the log in files, with an index by queue and by key.",
       .settings = storage::Settings::declared()},
      {.absorb_bus_error = storage::absorb_bus_error,
       .back_up = storage::back_up_store,
       .restore = storage::restore_store,
       .retention_ms = retention_ms_of,
       .inspect = storage::inspect_store});
}
