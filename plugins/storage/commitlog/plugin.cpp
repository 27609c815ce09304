#include <keel/storage.hpp>

#include "commitlog/backup.hpp"
#include "commitlog/commitlog.hpp"
#include "commitlog/mappings.hpp"
#include "commitlog/restore.hpp"
#include "commitlog/settings.hpp"
#include "commitlog/store_check.hpp"

const keel_plugin* keel_plugin_entry() {
  return keel::storage_plugin<keel::storage::CommitLog::open, keel::storage::check_store,
                              keel::storage::absorb_bus_error, keel::storage::back_up_store,
                              keel::storage::restore_store>(
      {.name = "commitlog",
       .version = KEEL_VERSION,
       .summary = "Keeps the log in files, with an index by queue and by key.",
       .settings = keel::storage::Settings::declared()});
}
