#include "broker/engine.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/catalog/deleter.hpp"
#include "broker/components.hpp"
#include "broker/consume/finder.hpp"
#include "broker/consume/offset_store.hpp"
#include "broker/consume/puller.hpp"
#include "broker/control/import_writer.hpp"
#include "broker/control/role.hpp"
#include "broker/control/test_controller.hpp"
#include "broker/declaration_checks.hpp"
#include "broker/deferred/orphan_sweeper.hpp"
#include "broker/groups/assigner.hpp"
#include "broker/groups/members.hpp"
#include "broker/groups/queue_locks.hpp"
#include "broker/hosting/hosted_plugin.hpp"
#include "broker/lite/lite_sweeper.hpp"
#include "broker/log/archived_queues.hpp"
#include "broker/log/snapshots.hpp"
#include "broker/metrics/explainer.hpp"
#include "broker/metrics/inspector.hpp"
#include "broker/pop/popper.hpp"
#include "broker/pop/retry_handover.hpp"
#include "broker/produce/sender.hpp"
#include "broker/retention/loss_counter.hpp"
#include "broker/retention/topic_expirer.hpp"
#include "broker/settings.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"
#include "routing/route_table.hpp"

namespace keel::broker {
namespace {

/// These names travel inside properties and receipt handles, which have no escapes.
Status check_own_name(Host host, const char* setting) {
  const std::string_view name = host.text(setting);
  constexpr std::size_t max_bytes = max_topic_bytes - reply_topic_suffix.size();
  const auto is_plain = [](unsigned char c) { return c > ' '; };
  if (!name.empty() && name.size() <= max_bytes && std::ranges::all_of(name, is_plain)) {
    return {};
  }
  return fail(Cause::invalid_argument,
              "broker.{} \"{}\" is not valid. Use 1 to {} bytes with no spaces.", setting, name,
              max_bytes);
}

Filters::Bindings filter_bindings(const EngineConfig& engine_config) {
  Filters::Bindings bindings;
  for (const Declaration& group : engine_config.groups) {
    if (const std::optional<std::string_view> text = group.settings.find_text("filter"))
      bindings.emplace(group.name, *text);
  }
  return bindings;
}

Status check_names(const EngineConfig& engine_config) {
  for (const char* setting : {"name", "cluster"}) {
    if (Status valid = check_own_name(engine_config.host, setting); !valid) return valid;
  }
  return check_declarations(engine_config);
}

}  // namespace

void try_filters(const EngineConfig& engine_config, std::span<const FilterExpression> expressions) {
  PluginWatchdog watchdog;
  FilterSet filters{engine_config.filters, watchdog, engine_config.memory};
  for (const FilterExpression& expression : expressions) {
    std::ignore = filters.compile_now(expression, 0);
  }
  for (const HostedPlugin& plugin : engine_config.filters) {
    std::ignore =
        filters.compile_now({FilterKind::sql92, std::string{plugin.descriptor->name} + ":"}, 0);
  }
}

Status check(const EngineConfig& engine_config) {
  PluginWatchdog watchdog;
  if (const auto allocators = Allocators::create(engine_config.allocators, watchdog); !allocators) {
    return allocators.error();
  }
  if (const auto chain = Interceptors::create(engine_config.interceptors, watchdog); !chain)
    return chain.error();
  return check_names(engine_config);
}

struct Engine::Parts {
  Parts(EngineConfig given_config, Storage& given_storage, Replication& given_replication,
        routing::RouteTable& given_routes)
      : engine_config(std::move(given_config)),
        storage(given_storage),
        replication(given_replication),
        routes(given_routes) {
    routes.add_own_broker(catalog.identity());
    log.watch_lite_topics(std::bind_front(&LiteInboxes::notice, &lite_inboxes));
    scheduler.add(std::bind_front(&BrokerLog::watch_wall_clock, &log));
    scheduler.add(std::bind_front(&Timers::run, &timers));
    scheduler.add(std::bind_front(&LongPolls::wake_due, &long_polls));
    scheduler.add(std::bind_front(&LongPolls::prune, &long_polls));
    scheduler.add(std::bind_front(&Members::expire, &members));
    scheduler.add(std::bind_front(&Transactions::run, &transactions));
    scheduler.add(std::bind_front(&Snapshots::run, &snapshots));
    scheduler.add(std::bind_front(&Retention::run, &retention));
    scheduler.add(std::bind_front(&LossCounter::run, &loss_counter));
    scheduler.add(std::bind_front(&Traffic::prune, &traffic));
    scheduler.add(std::bind_front(&Scanner::prune, &scanner));
    scheduler.add(std::bind_front(&PopFilters::expire, &pop_filters));
    scheduler.add(std::bind_front(&Sweeper::run, &sweeper));
    scheduler.add(std::bind_front(&KnownReaders::expire, &known_readers));
    scheduler.add(std::bind_front(&OrphanSweeper::run, &orphan_sweeper));
    scheduler.add(std::bind_front(&LiteSubscriptions::expire, &lite_subscriptions));
    scheduler.add(std::bind_front(&LiteInboxes::prune, &lite_inboxes));
    scheduler.add(std::bind_front(&LiteSweeper::run, &lite_sweeper));
    scheduler.add(std::bind_front(&PluginWatchdog::run, &watchdog));
    expiry_scheduler.add(std::bind_front(&TopicExpirer::run, &log_expirer));
    expiry_scheduler.add(std::bind_front(&HistoryRecorder::run, &history));
    if (!archive_keeper) return;
    archive_scheduler.add(std::bind_front(&TopicExpirer::run, &archive_expirer));
    archive_scheduler.add(std::bind_front(&ArchiveKeeper::run, archive_keeper.get()));
  }

  template <typename Part, typename... Args>
  std::unique_ptr<Part> if_archiving(Args&&... args) {
    if (!engine_config.archive) return nullptr;
    return std::make_unique<Part>(*objects, std::forward<Args>(args)...);
  }

  std::unique_ptr<ObjectSource> open_objects() {
    if (!engine_config.archive) return nullptr;
    return std::make_unique<ObjectSource>(*engine_config.archive, storage, *engine_config.memory,
                                          host);
  }

  void topic_changed(std::string_view name, const TopicConfig* config) {
    config != nullptr ? routes.put_own_topic(name, *config) : routes.drop_own_topic(name);
    members.topic_changed(name);
  }

  void member_heard(const ConsumerRole& member) {
    pop_filters.note_member(member);
    retry_handover.note_member(member);
  }

  void restart_tasks() {
    timers.resume();
    transactions.resume();
    snapshots.abandon();
    if (archive_keeper) archive_keeper->make_passes_due();
  }

  std::string find_busy_group() const {
    std::vector<std::string> groups;
    log.for_each_row(&State::groups, [&](const State&, const std::string& name, const Group&) {
      groups.push_back(name);
      return Visit::proceed;
    });
    const auto busy = std::ranges::find_if(
        groups, [&](const std::string& group) { return progress_meter.is_at_work(group); });
    return busy == groups.end() ? "" : *busy;
  }

  const EngineConfig engine_config;
  Storage& storage;
  Replication& replication;
  routing::RouteTable& routes;
  /// Its time is that of the log clock.
  Host host = engine_config.clock->attach(engine_config.host);

  PluginWatchdog watchdog;
  Allocators allocators;

  Scheduler scheduler{host};
  /// For tasks that wait for the disk, and for those that wait for the archive.
  Scheduler expiry_scheduler{host};
  Scheduler archive_scheduler{host};
  LongPolls long_polls{scheduler};
  Commits commits{storage, replication};
  BrokerLog log{
      storage, commits, long_polls, scheduler, *engine_config.memory, *engine_config.clock, host};
  Confirmations confirmations{log, commits};
  const RetentionRules retention_rules = engine_config.retention_rules();
  // These two and `archive_keeper` are null if no archive is loaded.
  const std::unique_ptr<ObjectSource> objects = open_objects();
  const std::unique_ptr<ArchivedQueues> archived_queues = if_archiving<ArchivedQueues>(log);
  MessageReader messages{storage, commits, log, archived_queues.get()};
  Snapshots snapshots{storage, log, commits, messages, scheduler, host};
  ArchiveGate archive_gate{storage,
                           log,
                           commits,
                           scheduler,
                           archive_scheduler,
                           std::min<std::uint64_t>(host.number("archive_object_size"),
                                                   engine_config.memory->limit() / 8)};
  const std::unique_ptr<ArchiveKeeper> archive_keeper = if_archiving<ArchiveKeeper>(
      storage, log, commits, archive_scheduler, archive_gate, retention_rules, host);
  ArchiveUse archive_use{storage, log, archive_keeper.get(), retention_rules};
  Retention retention{storage, log, commits, snapshots, scheduler, archive_gate, host};
  LossCounter loss_counter{storage, log, scheduler};
  TopicExpirer log_expirer{TopicExpirer::Scope::log, log, commits, messages, loss_counter,
                           retention_rules,          host};
  TopicExpirer archive_expirer{
      TopicExpirer::Scope::archive, log, commits, messages, loss_counter, retention_rules, host};
  RetentionReporter retention_reporter{storage, log, retention};
  Traffic traffic{log, host};
  Filters filters{engine_config.filters, filter_bindings(engine_config), watchdog,
                  engine_config.memory, host};
  CatalogManager catalog{log,
                         host,
                         std::bind_front(&Parts::topic_changed, this),
                         std::bind_front(&Allocators::has, &allocators),
                         std::bind_front(&routing::RouteTable::withhold_own, &routes),
                         retention_rules};
  AccountKeeper accounts{log, *engine_config.accounts};
  Role role{engine_config, storage,     log,     commits,  snapshots,
            retention,     archive_use, catalog, accounts, routes};
  Members members{log, catalog, filters, host, std::bind_front(&Parts::member_heard, this)};
  Assigner assigner{log, catalog, allocators, routes, members};

  ParkedMessages parked_messages{log, messages, host};
  Timers timers{log, parked_messages, traffic.events, host};
  Transactions transactions{log, parked_messages, members, traffic.events, host};
  OrphanSweeper orphan_sweeper{log, parked_messages};
  PendingMessages pending_messages{log, messages, parked_messages, transactions};
  Purger purger{storage, log, long_polls, orphan_sweeper};
  Retries retries{log, commits, messages, catalog, timers, traffic, host};
  Redriver redriver{log, messages, catalog, members, host};
  Sender sender{log, commits, catalog, timers, transactions, retries, traffic, host};

  Interceptors interceptors{std::bind_front(&Sender::send, &sender), engine_config.memory};
  RowKeeper rows{log};
  KnownReaders known_readers{log, messages, host};
  StartRule start_rule{log, messages, known_readers};
  OffsetStore offsets{log, messages, catalog, start_rule, known_readers, members, traffic};
  Resetter resetter{log, messages, members, long_polls, traffic};
  QueueLocks locks{log, commits, confirmations, catalog};
  Finder finder{log, messages};
  Scanner scanner{messages, long_polls, host};
  KeyLister key_lister{log, messages};
  TopicLister topic_lister{log, messages, catalog, filters, scanner};
  Puller puller{log,        catalog, members,       filters, messages,
                long_polls, scanner, known_readers, traffic};
  LeaseKeeper leases{log, messages, catalog, retries, long_polls};
  PopFilters pop_filters{log, filters, members, long_polls};
  LiteInboxes lite_inboxes{log, long_polls};
  LiteSubscriptions lite_subscriptions{log, messages, catalog, start_rule, members};
  LiteSweeper lite_sweeper{storage, log};
  Popper popper{log,
                messages,
                catalog,
                filters,
                pop_filters,
                members,
                start_rule,
                retries,
                long_polls,
                scanner,
                lite_inboxes,
                traffic,
                *engine_config.memory,
                host};
  ProgressMeter progress_meter{log, messages, start_rule, members, traffic, host};
  LiteInspector lite_inspector{log, messages, progress_meter, *engine_config.memory};
  Inspector inspector{storage, log, commits, messages};
  Explainer explainer{log,     messages, scanner, filters, inspector, progress_meter,
                      members, traffic,  host};
  BacklogMeter backlog_meter{log, messages, inspector, progress_meter};
  SummaryMeter summary_meter{log, messages, inspector, progress_meter, members, traffic};
  HistoryRecorder history{storage,        log,           commits, inspector,
                          progress_meter, summary_meter, traffic, host};
  ResetPreviewer reset_previewer{log, messages, members, progress_meter};
  ImportWriter import_writer{storage, log, messages, timers, transactions};
  Sweeper sweeper{log, messages, long_polls, scheduler};
  Deleter deleter{storage, log, catalog, long_polls, sweeper};
  TestController test_controller{storage,
                                 log,
                                 scheduler,
                                 long_polls,
                                 deleter,
                                 role,
                                 std::bind_front(&Parts::restart_tasks, this),
                                 std::bind_front(&Parts::find_busy_group, this),
                                 host};

  WorkerPool workers{"keel-work", WorkerPool::Growth::for_long_waits};
  RetryHandover retry_handover{log, messages, filters, scanner, workers, traffic};

  const Components components{.accounts = accounts,
                              .archive = archive_keeper.get(),
                              .assigning = assigner,
                              .backlog = backlog_meter,
                              .catalog = catalog,
                              .confirming = confirmations,
                              .deleting = deleter,
                              .explaining = explainer,
                              .filters = filters,
                              .finding = finder,
                              .history = history,
                              .inspecting = inspector,
                              .interceptors = interceptors,
                              .key_lister = key_lister,
                              .known_readers = known_readers,
                              .leases = leases,
                              .lite_inspector = lite_inspector,
                              .lite_subscriptions = lite_subscriptions,
                              .locking = locks,
                              .membership = members,
                              .metering = traffic,
                              .offsets = offsets,
                              .pending = pending_messages,
                              .popping = popper,
                              .producing = sender,
                              .progress = progress_meter,
                              .pulling = puller,
                              .purging = purger,
                              .recalling = timers,
                              .redriving = redriver,
                              .reset_previews = reset_previewer,
                              .resetting = resetter,
                              .retention = retention_reporter,
                              .retrying = retries,
                              .rows = rows,
                              .summaries = summary_meter,
                              .test_controls = test_controller,
                              .topic_lister = topic_lister,
                              .transacting = transactions,
                              .waiting = long_polls,
                              .workers = workers,
                              .log = log};
  bool is_replicating = false;
  std::string replication_address;
  std::vector<std::jthread> scheduler_threads;
};

Engine::Engine(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Result<std::unique_ptr<Engine>> Engine::start(const EngineConfig& engine_config, Storage& storage,
                                              Replication& replication, routing::RouteTable& routes,
                                              Scheduling scheduling) {
  if (Status valid = check_names(engine_config); !valid) return valid.error();
  std::unique_ptr<Engine> engine{
      new Engine{std::make_unique<Parts>(engine_config, storage, replication, routes)}};
  Parts& parts = *engine->parts_;
  const auto allocators = Allocators::create(engine_config.allocators, parts.watchdog);
  if (!allocators) return allocators.error();
  parts.allocators.swap(**allocators);
  auto interceptors = Interceptors::create(engine_config.interceptors, parts.watchdog);
  if (!interceptors) return interceptors.error();
  parts.interceptors.install(std::move(*interceptors));
  engine_config.clock->start_at(storage.bounds().time);
  if (Status loaded = parts.role.load(); !loaded) return loaded.error();
  parts.is_replicating = true;
  const BrokerIdentity& identity = parts.catalog.identity();
  const Result<std::string> address = replication.start(
      {.storage = storage,
       .broker = parts.role,
       .cluster = identity.cluster,
       .name = identity.name,
       .advertise = std::string{parts.host.find_text("advertise").value_or("")},
       .secret = std::string{parts.host.find_text("secret").value_or("")},
       .second_secret = std::string{parts.host.find_text("second_secret").value_or("")},
       .tls = engine_config.tls});
  if (!address) return address.error();
  parts.replication_address = *address;
  if (scheduling == Scheduling::own_thread) {
    const auto start_thread = [&](Scheduler& scheduler) {
      parts.scheduler_threads.emplace_back(std::bind_front(&Scheduler::run, &scheduler));
    };
    start_thread(parts.scheduler);
    start_thread(parts.expiry_scheduler);
    if (parts.archive_keeper) start_thread(parts.archive_scheduler);
  }
  return engine;
}

Engine::~Engine() {
  // The plugins go first, since a worker may be waiting for one that is stuck.
  parts_->watchdog.stop();
  for (std::jthread& thread : parts_->scheduler_threads) thread.request_stop();
  if (parts_->objects) parts_->objects->archive.interrupt();
  parts_->workers.stop();
  if (parts_->archived_queues) parts_->archived_queues->fetchers().stop();
  parts_->scanner.stop();
  parts_->scheduler_threads.clear();
  parts_->commits.drain();
  if (parts_->is_replicating) parts_->replication.stop();
  parts_->log.close();
  // A follower has gone on copying, and so syncing, until now.
  parts_->commits.drain();
  parts_->routes.settings().restore({}, nullptr);
}

const Components& Engine::components() const { return parts_->components; }

std::vector<PluginFault> Engine::plugin_faults() const {
  std::vector<PluginFault> faults;
  parts_->filters.add_faults(faults);
  parts_->allocators.add_faults(faults);
  parts_->interceptors.add_faults(faults);
  return faults;
}

ImportWriter& Engine::import_writer() { return parts_->import_writer; }

const std::string& Engine::replication_address() const { return parts_->replication_address; }

std::vector<FilterExpression> Engine::filters_in_use() const {
  std::vector<FilterExpression> used = parts_->filters.used_lately();
  std::ranges::move(parts_->members.filters_in_use(), std::back_inserter(used));
  return used;
}

Status Engine::reload(std::vector<HostedPlugin> filters, std::vector<HostedPlugin> allocators,
                      const std::vector<HostedPlugin>& interceptors) {
  auto chain = Interceptors::create(interceptors, parts_->watchdog);
  if (!chain) return chain.error();
  const auto created = Allocators::create(std::move(allocators), parts_->watchdog);
  if (!created) return created.error();
  Status kept;
  parts_->log.for_each_row(&State::groups, [&](const State&, const std::string& name,
                                               const Group& group) {
    const std::string& bound = group.config.allocator;
    if (!parts_->allocators.has(bound) || (*created)->has(bound)) return Visit::proceed;
    kept = fail(Cause::invalid_argument,
                "group \"{0}\" is bound to allocator \"{1}\". Keep [allocator.{1}], or run `keel "
                "group set {0} --allocator ''`.",
                name, bound);
    return Visit::stop;
  });
  if (!kept) return kept;
  // These are stored again each time that this replica comes to lead.
  for (const Declaration& group : parts_->engine_config.groups) {
    const std::string bound = read_group_config(group.settings).allocator;
    if (bound.empty() || (*created)->has(bound)) continue;
    return fail(
        Cause::invalid_argument,
        "[groups.{}] named allocator \"{}\" when the broker started. Restart it to remove that.",
        group.name, bound);
  }
  auto prepared = parts_->filters.prepare(std::move(filters), filters_in_use());
  if (!prepared) return prepared.error();

  parts_->allocators.swap(**created);
  parts_->interceptors.install(std::move(*chain));
  parts_->filters.install(std::move(*prepared));
  parts_->members.renew_subscriptions();
  return {};
}

void Engine::run_due_work() {
  const std::array all{&parts_->scheduler, &parts_->expiry_scheduler, &parts_->archive_scheduler};
  // Each can give the others work.
  for (bool is_due = true; is_due; is_due = std::ranges::any_of(all, &Scheduler::is_due)) {
    for (Scheduler* scheduler : all) scheduler->run_due();
  }
}

void Engine::await_syncs() { parts_->commits.drain(); }

}  // namespace keel::broker
