// A log from the disk, and from another replica. Its checksums are put right first, or no changed
// input would get past them.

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

void run_recovery(std::string_view input) {
  const test::TempDir store;
  create_directory(store.path() / "log");
  test::write_file(store.path() / "format", "keel commitlog 1\n");
  test::write_file(store.path() / "log/00000000000000000000.log", sealed(input));

  test::PluginRig rig;
  const keel_plugin& plugin = test::PluginRig::load("storage.commitlog");
  const auto& factory = *static_cast<const Factory<Storage>*>(plugin.table);
  const Host host = rig.host(
      plugin, "checkpoint_size = '4KiB'\nreserve = '0B'\npath = '" + store.path().string() + "'");
  if (input.size() % 2 == 0) {
    must(factory.check(host, CheckMode::repair));
    must(factory.create(host));
  }
  for (int opening = 0; opening < 2; ++opening) {
    if (const auto storage = factory.create(host)) read_through(**storage);
  }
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
const Target replication_stream{"replication", run_replication, sample_streams};

}  // namespace keel::fuzz
