#pragma once

#include "broker/catalog/account_keeper.hpp"
#include "broker/catalog/catalog_manager.hpp"
#include "broker/catalog/deleter.hpp"
#include "broker/catalog/row_keeper.hpp"
#include "broker/consume/finder.hpp"
#include "broker/consume/key_lister.hpp"
#include "broker/consume/known_readers.hpp"
#include "broker/consume/offset_store.hpp"
#include "broker/consume/puller.hpp"
#include "broker/consume/resetter.hpp"
#include "broker/consume/topic_lister.hpp"
#include "broker/control/test_controller.hpp"
#include "broker/deferred/pending_messages.hpp"
#include "broker/deferred/purger.hpp"
#include "broker/deferred/redriver.hpp"
#include "broker/groups/assigner.hpp"
#include "broker/groups/members.hpp"
#include "broker/groups/queue_locks.hpp"
#include "broker/hosting/interceptors.hpp"
#include "broker/lite/lite_subscriptions.hpp"
#include "broker/log/confirmations.hpp"
#include "broker/log/worker_pool.hpp"
#include "broker/metrics/backlog_meter.hpp"
#include "broker/metrics/explainer.hpp"
#include "broker/metrics/history_recorder.hpp"
#include "broker/metrics/inspector.hpp"
#include "broker/metrics/lite_inspector.hpp"
#include "broker/metrics/progress_meter.hpp"
#include "broker/metrics/reset_previewer.hpp"
#include "broker/metrics/summary_meter.hpp"
#include "broker/pop/lease_keeper.hpp"
#include "broker/pop/popper.hpp"
#include "broker/produce/sender.hpp"
#include "broker/retention/archive_keeper.hpp"
#include "broker/retention/retention_reporter.hpp"

namespace keel::broker {

/// The parts of a running engine that serve requests. They check nobody's rights, so transports
/// reach them only through core/services.
struct Components {
  AccountKeeper& accounts;
  /// Null if no archive is loaded.
  ArchiveKeeper* archive;
  Assigner& assigning;
  const BacklogMeter& backlog;
  CatalogManager& catalog;
  Confirmations& confirming;
  Deleter& deleting;
  Explainer& explaining;
  const Filters& filters;
  Finder& finding;
  const HistoryRecorder& history;
  Inspector& inspecting;
  Interceptors& interceptors;
  const KeyLister& key_lister;
  KnownReaders& known_readers;
  LeaseKeeper& leases;
  const LiteInspector& lite_inspector;
  LiteSubscriptions& lite_subscriptions;
  QueueLocks& locking;
  Members& membership;
  Traffic& metering;
  OffsetStore& offsets;
  PendingMessages& pending;
  Popper& popping;
  Sender& producing;
  const ProgressMeter& progress;
  Puller& pulling;
  Purger& purging;
  Timers& recalling;
  Redriver& redriving;
  const ResetPreviewer& reset_previews;
  Resetter& resetting;
  const RetentionReporter& retention;
  Retries& retrying;
  RowKeeper& rows;
  const SummaryMeter& summaries;
  TestController& test_controls;
  const TopicLister& topic_lister;
  Transactions& transacting;
  LongPolls& waiting;
  WorkerPool& workers;
  const BrokerLog& log;
};

}  // namespace keel::broker
