#include "broker/control/role.hpp"

#include <functional>

#include "broker/catalog/stored_name_settings.hpp"
#include "broker/consume/known_readers.hpp"
#include "broker/consume/lost_tails.hpp"
#include "broker/control/succession.hpp"
#include "broker/deferred/timers.hpp"
#include "broker/groups/queue_locks.hpp"
#include "broker/log/repair.hpp"
#include "broker/settings.hpp"
#include "common/lite_rules.hpp"

namespace keel::broker {
namespace {

constexpr std::uint8_t memo_row = 0;

/// Puts the declared attributes over the stored ones.
template <typename Config>
Config with_attributes_of(Config declared, Config stored) {
  declared.attributes.merge(stored.attributes);
  stored.attributes = std::move(declared.attributes);
  return stored;
}

TopicConfig declared_topic(const Declaration& table, std::optional<TopicConfig> known) {
  TopicConfig config = read_topic_config(table.settings);
  if (!known || table.sets_queues) return config;
  if (table.sets_only_retention) return with_attributes_of(std::move(config), std::move(*known));
  // Falling back to the default number would strand the messages of the other queues.
  config.read_queues = std::max(config.read_queues, known->read_queues);
  if (!table.settings.find_number("write_queues")) config.write_queues = config.read_queues;
  return config;
}

GroupConfig declared_group(const Declaration& table, std::optional<GroupConfig> known) {
  GroupConfig config = read_group_config(table.settings);
  if (!known) return config;
  if (table.sets_only_retention) return with_attributes_of(std::move(config), std::move(*known));
  // What an operator has set stays, unless the file has set it too.
  config.retry_policy = known->retry_policy;
  if (!lite_parent(config).empty()) known->attributes.erase(lite_attribute::wildcard);
  config.attributes.merge(known->attributes);
  if (!lite_parent(config).empty()) config.ordered |= known->ordered;
  return config;
}

}  // namespace

Role::Role(const EngineConfig& engine_config, Storage& storage, BrokerLog& log, Commits& commits,
           Snapshots& snapshots, Retention& retention, const ArchiveUse& archive,
           CatalogManager& catalog, AccountKeeper& accounts, routing::RouteTable& routes)
    : engine_config_(engine_config),
      storage_(storage),
      log_(log),
      commits_(commits),
      retention_(retention),
      archive_(archive),
      catalog_(catalog),
      accounts_(accounts),
      routes_(routes),
      replayer_(storage, log, commits, snapshots, std::bind_front(&Role::notice, this),
                std::bind_front(&Role::loaded, this)) {
  catalog.require([this] {
    const Status listed = routes_.own_listing().may_serve();
    return listed && !log_.is_open() ? archive_.may_follow() : listed;
  });
  routes.own_listing().describe_stranded_with([this](Position promoted_at) {
    return describe_stranded(*log_.read(), storage_, {promoted_at, storage_.bounds().end},
                             catalog_.identity().name);
  });
}

Status Role::lead(const Leadership& leadership) {
  if (Status readable = archive_.check_objects(); !readable) return readable;
  if (const Status whole = completeness(); !whole)
    return Error{Cause::damaged, whole.error().message};
  const std::string& name = catalog_.identity().name;
  const Position start = storage_.bounds().end;
  Status status = log_.open(leadership.epoch, [&](Writer& writer) {
    writer.put(writer.state().memo, memo_row, std::string{leadership.memo});
    record_succession(writer, leadership, name, start);
    const bool is_format_1 = writer.state().format.size() == 0;
    QueueLocks::extend_all(writer);
    archive_.stage_epoch(writer);
    Status adopted = KnownReaders::adopt_old_readers(writer);
    if (adopted && is_format_1) adopted = Timers::adopt_old_timers(writer);
    if (!adopted || !leadership.follows_loss) return adopted;
    repair_state(writer, storage_, engine_config_.host);
    return record_lost_tail(writer, storage_);
  });
  if (status && leadership.follows_loss) catalog_.show_topics();
  if (status) status = apply_declarations();
  if (status) status = archive_.check_topics();
  if (!status) {
    log_.close();
    return status;
  }
  restore_from_log(routes_.settings(), log_);
  std::string promotions = promotions_of(*log_.read());
  routes_.set_own_promotions(std::move(promotions));
  const std::string displacement = displacement_of(*log_.read(), name);
  if (!displacement.empty()) routes_.own_listing().supersede(displacement);
  serve_as(OwnRole{master_id, leadership.rank.value_or(leadership.epoch), !leadership.rank,
                   leadership.lineage});
  return {};
}

/// The configuration has the last word each time the broker starts to lead.
Status Role::apply_declarations() {
  if (Status opened = catalog_.open(); !opened) return opened;
  for (const Declaration& topic : engine_config_.topics) {
    const TopicConfig config = declared_topic(topic, catalog_.find_topic(topic.name));
    if (Status put = catalog_.put_topic(topic.name, config); !put) return put;
  }
  for (const Declaration& group : engine_config_.groups) {
    const GroupConfig config = declared_group(group, catalog_.find_group(group.name));
    if (Status put = catalog_.put_group(group.name, config); !put) return put;
  }
  return {};
}

void Role::follow(std::optional<std::int64_t> slave_id) {
  log_.close();
  restore_from_log(routes_.settings(), log_);
  serve_as(slave_id ? std::optional{OwnRole{*slave_id, storage_.bounds().epoch}} : std::nullopt);
}

Status Role::may_drop(Position end) const {
  return broker::may_drop(*log_.read(), storage_, end, catalog_.identity().name,
                          engine_config_.host);
}

// What a promoted master lacks may have been acknowledged, however little this log shows as
// committed. A named master's store gets a note only once it has begun to copy.
Status Role::truncate(Position end) {
  const Result<std::string> note = storage_.note();
  if (!note) return note.error();
  if (note->empty() && !promotions_of(*log_.read()).empty()) {
    if (Status allowed = may_drop(end); !allowed) return allowed;
  }
  return replayer_.truncate(end);
}

std::optional<std::string> Role::memo() const {
  if (!completeness()) return std::nullopt;
  return log_.read()->memo.get(memo_row);
}

Result<LogSpan> Role::keep_memo(std::string_view memo) {
  LogSpan span;
  const Status kept = log_.write([&](Writer& writer) {
    writer.put(writer.state().memo, memo_row, std::string{memo});
    span.start = writer.end();
    Status flushed = writer.flush();
    span.end = writer.end();
    return flushed;
  });
  if (!kept) return kept.error();
  return span;
}

Status Role::completeness() const {
  const std::scoped_lock lock{mutex_};
  return completeness_;
}

void Role::notice(const Change& change) {
  catalog_.notice(change);
  accounts_.notice(change);
}

void Role::loaded(const Status& completeness) {
  {
    const std::scoped_lock lock{mutex_};
    completeness_ = completeness;
  }
  if (completeness) {
    routes_.set_own_role(std::nullopt);  // So that no name server is given half of the topics.
    routes_.clear_own_topics();
    catalog_.show_topics();
    accounts_.publish_all();
  } else {
    engine_config_.accounts->replace(AccountTable::own_log, {});
  }
  serve_as(role_);
}

void Role::serve_as(std::optional<OwnRole> role) {
  role_ = role;
  if (!completeness()) role.reset();
  catalog_.set_available(role.has_value());
  routes_.set_own_role(role);
}

}  // namespace keel::broker
