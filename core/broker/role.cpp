#include "broker/role.hpp"

#include <functional>

#include "broker/consume/tail_guard.hpp"
#include "broker/kept_settings.hpp"
#include "broker/log/mending.hpp"
#include "broker/settings.hpp"

namespace keel::broker {
namespace {

constexpr std::uint8_t memo_row = 0;

}  // namespace

Role::Role(const Blueprint& blueprint, Storage& storage, Ledger& ledger, Commits& commits,
           Snapshots& snapshots, Directory& directory, routing::RouteTable& routes)
    : blueprint_(blueprint),
      storage_(storage),
      ledger_(ledger),
      commits_(commits),
      directory_(directory),
      routes_(routes),
      mirror_(storage, ledger, commits, snapshots, std::bind_front(&Directory::notice, &directory),
              std::bind_front(&Role::loaded, this)) {}

Status Role::lead(const Leadership& leadership) {
  if (const Status whole = wholeness(); !whole) return Error{Cause::damaged, whole.error().message};
  Status status = ledger_.open(leadership.epoch, [&](Writer& writer) {
    writer.put(writer.state().memo, memo_row, std::string{leadership.memo});
    if (!leadership.follows_loss) return Status{};
    mend(writer, storage_, blueprint_.host);
    return TailGuard::arm(writer, storage_);
  });
  if (status && leadership.follows_loss) directory_.show_topics();
  if (status) status = furnish();
  if (!status) {
    ledger_.close();
    return status;
  }
  restore_from_log(routes_.settings(), ledger_);
  serve_as(OwnRole{0, leadership.epoch});
  return {};
}

/// The configuration has the last word each time the broker starts to lead.
Status Role::furnish() {
  if (Status opened = directory_.open(); !opened) return opened;
  for (const auto& [name, table] : blueprint_.topics) {
    if (Status put = directory_.put_topic(name, read_topic_config(table)); !put) return put;
  }
  for (const auto& [name, table] : blueprint_.groups) {
    if (Status put = directory_.put_group(name, read_group_config(table)); !put) return put;
  }
  return {};
}

void Role::follow(std::optional<std::int64_t> slave_id) {
  ledger_.close();
  restore_from_log(routes_.settings(), ledger_);
  serve_as(slave_id ? std::optional{OwnRole{*slave_id, storage_.bounds().epoch}} : std::nullopt);
}

std::optional<std::string> Role::memo() const {
  if (!wholeness()) return std::nullopt;
  return ledger_.read()->memo.get(memo_row);
}

Result<LogSpan> Role::keep_memo(std::string_view memo) {
  LogSpan span;
  const Status kept = ledger_.write([&](Writer& writer) {
    writer.put(writer.state().memo, memo_row, std::string{memo});
    span.start = writer.end();
    Status flushed = writer.flush();
    span.end = writer.end();
    return flushed;
  });
  if (!kept) return kept.error();
  return span;
}

Status Role::wholeness() const {
  const std::scoped_lock lock{mutex_};
  return wholeness_;
}

void Role::loaded(const Status& wholeness) {
  {
    const std::scoped_lock lock{mutex_};
    wholeness_ = wholeness;
  }
  if (wholeness) {
    routes_.set_own_role(std::nullopt);  // So that no name server is given half of the topics.
    routes_.clear_own_topics();
    directory_.show_topics();
  }
  serve_as(role_);
}

void Role::serve_as(std::optional<OwnRole> role) {
  role_ = role;
  if (!wholeness()) role.reset();
  directory_.set_available(role.has_value());
  routes_.set_own_role(role);
}

}  // namespace keel::broker
