// A log from the disk, from a backup, and from another replica. Its checksums are put right first,
// or no changed input would get past them.

#include <keel/services/offsets.hpp>

#include "broker/log/recovery.hpp"
#include "common/frame.hpp"
#include "common/link.hpp"
#include "core/broker/test_broker.hpp"
#include "fuzz/targets.hpp"
#include "support/files.hpp"

namespace keel::fuzz {
namespace {

using test::must;

/// Gives each frame whose size is plausible the right position and checksum.
std::string sealed(std::string_view input) {
  std::string log{input};
  for (std::size_t at = 0; log.size() - at >= storage::Frame::header_bytes;) {
    const std::size_t size = storage::Frame{&log[at]}.size();
    if (size < storage::Frame::header_bytes || size > log.size() - at) break;
    store_big_endian<Position>(&log[at + 16], at);
    store_big_endian<std::uint32_t>(&log[at + 4], storage::checksum({&log[at + 8], size - 8}));
    at += size;
  }
  return log;
}

std::string sample_log() {
  test::TestBroker broker{{.storage = "memory"}};
  must(broker.send(test::orders, "plain", {{"KEYS", "k"}}));
  must(broker.send(test::orders, "timed", {{"DELAY", "1"}}));
  must(broker.send(test::orders, "half", {{"TRAN_MSG", "true"}, {"PGROUP", "p"}}));
  must(broker->offsets.commit("g", test::orders, 1));
  std::string log;
  while (log.size() < broker.storage().bounds().end) {
    must(broker.storage().read_raw(log.size(), 1, [&](std::string_view bytes) { log += bytes; }));
  }
  return log;
}

void read_through(Storage& storage) {
  const Result<broker::State> state = broker::recover(storage);
  if (!state) return;
  const auto parse = [](const Record& record) {
    std::string_view payload = record.payload;
    next_record(payload);
    return Visit::proceed;
  };
  for (const auto& [name, topic] : state->topics) {
    const QueueKey queue = broker::queue_key(topic.id, 0);
    std::ignore = storage.read_queue({queue, storage.queue_bounds(queue, end_of_log).start}, parse);
    std::ignore = storage.find_by_time(queue, storage.bounds().time);
  }
}

void write_store(const std::filesystem::path& store, std::string_view log) {
  create_directory(store / "log");
  test::write_file(store / "format", "keel commitlog 1\n");
  test::write_file(store / "log/00000000000000000000.log", log);
}

const Factory<Storage>& commitlog() {
  return *static_cast<const Factory<Storage>*>(test::PluginRig::load("storage.commitlog").table);
}

Host host_for(test::PluginRig& rig, const test::TempDir& store) {
  return rig.host(
      test::PluginRig::load("storage.commitlog"),
      "checkpoint_size = '4KiB'\nreserve = '0B'\npath = '" + store.path().string() + "'");
}

void run_recovery(std::string_view input) {
  const test::TempDir store;
  write_store(store.path(), sealed(input));
  test::PluginRig rig;
  const Host host = host_for(rig, store);
  if (input.size() % 2 == 0) {
    must(commitlog().check(host, CheckMode::repair));
    must(commitlog().create(host));
  }
  for (int opening = 0; opening < 2; ++opening) {
    if (const auto storage = commitlog().create(host)) read_through(**storage);
  }
}

constexpr const char* manifest_file = "keel-backup";
constexpr const char* part_file = "00000000000000000000-1.part";

/// The input is the manifest, with its size and without its checksum, and then the only part.
void run_backup(std::string_view input) {
  ByteReader in{input};
  std::string manifest{in.sized<std::uint16_t>()};
  if (!in.ok()) return;
  const test::TempDir folder;
  test::write_file(folder.path() / part_file, sealed(input.substr(2 + manifest.size())));
  append_big_endian<std::uint32_t>(manifest, storage::checksum(manifest));
  test::write_file(folder.path() / manifest_file, manifest);

  const test::TempDir store;
  test::PluginRig rig;
  const Host host = host_for(rig, store);
  const auto choose_end = [&](const std::unique_ptr<Storage>& whole) -> Result<TimeMs> {
    read_through(*whole);
    return input.size() % 2 == 0 ? whole->bounds().time : 0;
  };
  if (commitlog().restore(host, folder.path(), choose_end))
    read_through(*must(commitlog().create(host)));
}

Inputs sample_backups() {
  const test::TempDir store;
  const test::TempDir folder;
  write_store(store.path(), sample_log());
  test::PluginRig rig;
  const Host host = host_for(rig, store);
  must(commitlog().create(host));
  must(
      commitlog().back_up(host, folder.path(), [](std::string_view) { return Status{}; }, nullptr));
  const std::string manifest = test::read_file(folder.path() / manifest_file);
  const std::string part = test::read_file(folder.path() / part_file);
  require(!part.empty(), "the backup's part has another name");
  std::string input;
  append_sized<std::uint16_t>(input, manifest.substr(0, manifest.size() - 4));
  return {input + part};
}

void follow_stream(replication::Link& link) {
  using replication::ReplicaStatus;
  const Result<ReplicaStatus> other = link.await_hello();
  if (!other) return;
  const ReplicaStatus own{.log = {0, 500, 2}, .history = {1, {{1, 0, 1}, {2, 300, 2}}}};
  std::ignore = find_fork(own, 100, *other);
  std::ignore = find_fork(*other, 100, own);

  test::PluginRig rig;
  const auto storage = must(rig.create<Storage>("storage.memory"));
  while (const auto packet = link.await(replication::Kind::data)) {
    std::ignore = replication::Memo::decode(packet->bytes);
    std::ignore = storage->append_raw(sealed(packet->bytes), [](const Record&) {});
  }
  read_through(*storage);
}

/// The accepted end of a new connection, to whose other end `use` has written all it will.
replication::Socket socket_after(FunctionRef<void(replication::Socket)> use) {
  using replication::Socket;
  static const Socket listener = must(Socket::listen({"127.0.0.1", 0}));
  Socket dialled = must(Socket::dial(listener.local_address()));
  listener.wait(Socket::Readiness::readable, replication::Clock::now() + std::chrono::seconds{30},
                {});
  use(std::move(dialled));
  return must(listener.accept());
}

void run_replication(std::string_view input) {
  replication::Link link{socket_after([&](replication::Socket out) { must(out.write(input, {})); }),
                         std::chrono::seconds{30}};
  follow_stream(link);
}

Inputs sample_streams() {
  replication::Socket in = socket_after([](replication::Socket out) {
    replication::Link link{std::move(out), std::chrono::seconds{30}};
    const replication::History history{1, {{1, 0, 1}, {3, 200, 3}}};
    must(link.send_hello({"c/b", {1, 9}, true, true, {0, 900, 3}, history}));
    must(link.send(replication::Kind::data, 0, sample_log()));
    must(link.send(replication::Kind::data, 0, replication::Memo{history, {{1, 9}}}.encode()));
  });
  std::string stream;
  std::array<char, 4'096> buffer{};
  while (const auto size = in.read(buffer)) stream.append(buffer.data(), *size);
  return {stream};
}

}  // namespace

const Target recovery{"recovery", run_recovery, [] { return Inputs{sample_log()}; }};
const Target backup{"backup", run_backup, sample_backups};
const Target replication_stream{"replication", run_replication, sample_streams};

}  // namespace keel::fuzz
