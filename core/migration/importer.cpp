#include "migration/importer.hpp"

#include <array>
#include <future>

#include "migration/job.hpp"
#include "node/assembly.hpp"
#include "routing/route_table.hpp"

namespace keel::migration {
namespace {

using remoting::JsonValue;

OffsetsByQueue read_offsets(JsonValue table) {
  OffsetsByQueue offsets;
  for (const auto& [id, offset] : table.members()) {
    offsets[id.as<std::int32_t>().value_or(0)] = offset.as<QueueOffset>().value_or(0);
  }
  return offsets;
}

/// RocketMQ keeps files for its own bookkeeping at the top of these folders, even if it never
/// stores anything there. Data is in subfolders, or in RocksDB's tables and logs.
bool holds_data(const std::filesystem::path& folder) {
  for (auto file = std::filesystem::recursive_directory_iterator{folder}; file != end(file);
       ++file) {
    const std::filesystem::path extension = file->path().extension();
    const bool is_for_data = file.depth() > 0 || extension == ".sst" || extension == ".log";
    if (is_for_data && file->is_regular_file() && file->file_size() > 0) return true;
  }
  return false;
}

void list_other_data(Job& job) {
  for (const char* folder : {"kvStore", "batchconsumequeue", "compaction", "rocksdbstore"}) {
    const std::filesystem::path path = job.source.root() / folder;
    if (is_directory(path) && holds_data(path))
      ++job.report.left_out[fmt::format("folders that Keel does not read: {}", folder)];
  }
}

/// With enableLmq, which lite topics need, RocketMQ keeps every group's offsets in another file.
constexpr std::array offset_files{"consumerOffset", "lmqConsumerOffset"};

using ConfigFiles = std::map<std::string, remoting::JsonDocument>;

Result<ConfigFiles> read_config_files(const SourceStore& source) {
  ConfigFiles files;
  for (const char* name : {"topics", "subscriptionGroup", offset_files[0], offset_files[1],
                           "delayOffset", "messageRequestMode"}) {
    auto document = source.config(std::string{name} + ".json");
    if (!document) return document.error();
    files.emplace(name, std::move(*document));
  }
  for (const char* name : offset_files) {
    const auto rows = files.at(name)["offsetTable"].members();
    if (rows.begin() == rows.end()) return files;
  }
  return Error{Cause::invalid_argument,
               "config/consumerOffset.json and config/lmqConsumerOffset.json both hold offsets. "
               "The broker uses the second if enableLmq is set, and the first if not. Move the "
               "unused one and its .bak file out of the store."};
}

Result<ImportReport> copy_all(Job job, const ConfigFiles& files, const OnProgress& on_progress) {
  for (const char* name : offset_files) {
    for (const auto& [key, queues] : files.at(name)["offsetTable"].members())
      job.offsets.emplace(key.text(), read_offsets(queues));
    for ([[maybe_unused]] const auto& row : files.at(name)["lmqOffsetTable"].members())
      ++job.report.left_out["offsets of groups whose names start with %LMQ%"];
  }
  Pending pending{job.source, job.offsets, read_offsets(files.at("delayOffset")["offsetTable"])};

  copy_topics(job, files.at("topics")["topicConfigTable"]);
  copy_groups(job, files.at("subscriptionGroup").root());
  if (const Status copied = copy_log(job, pending, on_progress); !copied) return copied.error();
  copy_offsets(job);
  copy_modes(job, files.at("messageRequestMode")["messageRequestModeMap"]);
  copy_parked(job, pending);
  copy_unacknowledged(job, pending);
  list_other_data(job);
  if (job.outcome) job.outcome = job.import_writer.check_retention();
  if (!job.outcome) return job.outcome.error();
  return job.report;
}

Result<ImportReport> fill(const SourceStore& source, const ConfigFiles& files,
                          const node::Plan& plan, node::Hosts& hosts, Storage& storage,
                          SetClock& clock, const OnProgress& on_progress) {
  broker::EngineConfig engine_config = make_engine_config(plan, hosts);
  auto archive = open_archive(plan, hosts);
  if (!archive) return archive.error();
  engine_config.archive = std::move(*archive);
  routing::RouteTable routes{engine_config.host};
  auto replication =
      node::create<Replication>(*plan.plugins_of(KEEL_PLUGIN_REPLICATION).front(), hosts);
  if (!replication) return replication.error();
  const auto engine = broker::Engine::start(engine_config, storage, **replication, routes,
                                            broker::Scheduling::by_hand);
  if (!engine) return engine.error();
  return copy_all({source, (*engine)->components(), (*engine)->import_writer(), clock}, files,
                  on_progress);
}

}  // namespace

Result<ImportReport> import_rocketmq(const std::filesystem::path& store, const node::Plan& plan,
                                     const OnProgress& on_progress) {
  const Result<SourceStore> source = SourceStore::open(store);
  if (!source) return source.error();
  const Result<ConfigFiles> files = read_config_files(*source);
  if (!files) return files.error();
  auto log = kernel::open_log(plan.log);
  if (!log) return log.error();
  SetClock clock;
  // The store begins when its first message was stored.
  clock.time = kernel::SystemClock{}.now_ms();
  std::ignore = source->scan(
      [&](const Message& first, std::uint64_t /*bytes_read*/) {
        clock.time = first.store_time;
        return Status{Error{}};
      },
      [](std::string_view /*why*/) {});

  node::Hosts hosts{std::move(*log), clock};
  const auto opened = open_storage(plan, hosts);
  if (!opened) return opened.error();
  Storage& storage = **opened;
  if (storage.bounds().end != 0) {
    return Error{Cause::invalid_argument,
                 "Keel's store is not new. Import into another path, or delete it first."};
  }
  if (const Status noted = storage.keep_note(node::unfinished_import_note); !noted)
    return noted.error();
  Result<ImportReport> report = fill(*source, *files, plan, hosts, storage, clock, on_progress);
  if (!report) return report;

  std::promise<Status> synced;
  storage.sync(storage.bounds().end, [&](const Status& outcome) { synced.set_value(outcome); });
  Status finished = synced.get_future().get();
  if (finished) finished = storage.keep_note("");
  return finished ? std::move(report) : finished.error();
}

}  // namespace keel::migration
