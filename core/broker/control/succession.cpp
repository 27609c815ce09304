#include "broker/control/succession.hpp"

#include <fmt/core.h>

#include "broker/state/queue_keys.hpp"
#include "routing/promotions.hpp"

namespace keel::broker {
namespace {

NamePair promotions_key() { return {"keel.promotions", "all"}; }

NamePair displacement_key(const std::string& name) { return {std::string{displaced_table}, name}; }

std::string row_text(const State& state, const NamePair& key) {
  const std::string* text = state.plugin_rows.find(key);
  return text == nullptr ? "" : *text;
}

}  // namespace

void record_succession(Writer& writer, const Leadership& leadership, const std::string& name,
                       Position position) {
  const auto& rows = writer.state().plugin_rows;
  const auto erase = [&](const NamePair& key) {
    if (rows.find(key) != nullptr) writer.erase(rows, key);
  };
  // Only a promotion raises the epoch to the rank. Each restart takes it further.
  const bool is_promotion = leadership.rank == leadership.epoch;
  if (is_promotion || !leadership.rank) erase(displacement_key(name));
  const std::string known = promotions_of(writer.state());
  if (leadership.lineage == 0) {
    erase(promotions_key());
  } else if (is_promotion || known.empty()) {
    writer.put(rows, promotions_key(),
               routing::with_promotion(known, is_promotion ? leadership.epoch : 0, position));
  }
}

std::string promotions_of(const State& state) { return row_text(state, promotions_key()); }

std::string displacement_of(const State& state, const std::string& name) {
  return row_text(state, displacement_key(name));
}

std::string describe_stranded(const State& state, const Storage& storage, LogSpan span,
                              const std::string& name) {
  if (span.start >= span.end) return {};
  const auto records_of = [&](QueueKey queue) {
    return storage.queue_bounds(queue, span.end).end - storage.queue_bounds(queue, span.start).end;
  };
  std::int64_t messages = 0;
  for (const auto& [topic_name, topic] : state.topics) {
    for (std::int32_t id = 0; id < topic.widest; ++id)
      messages += records_of(queue_key(topic.id, id));
  }
  const std::int64_t parked = records_of(parked_queue);
  if (messages == 0 && parked == 0) return {};
  return fmt::format(
      "{1} {2}{3} stranded in this store, in {4} bytes of log that the promoted master lacks, and "
      "may have been acknowledged. To recover them, replace [replication.master_slave] and its "
      "settings in this broker's file with [replication.standalone], start it with `--set "
      "broker.name={0}-old`, and run `keel cluster drain {0}-old`. Then stop it, run `keel cluster "
      "forget {0}-old`, empty its store, and make it a slave.",
      name, messages, messages == 1 ? "message" : "messages",
      parked > 0 ? fmt::format(" and {} delayed, half or retried ones are", parked)
                 : std::string{messages == 1 ? " is" : " are"},
      span.end - span.start);
}

Status may_drop(const State& state, const Storage& storage, Position end, const std::string& name,
                Host broker) {
  const Position log_end = storage.bounds().end;
  // It names the log's end, so that a setting which is left in a file drops no later messages.
  if (broker.find_number("drop_stranded") == static_cast<std::int64_t>(log_end)) return {};
  const std::string stranded = describe_stranded(state, storage, {end, log_end}, name);
  if (stranded.empty()) return {};
  return Error{Cause::forbidden,
               fmt::format("{} To give them up instead, start this slave once with `--set "
                           "broker.drop_stranded={}`.",
                           stranded, log_end)};
}

}  // namespace keel::broker
