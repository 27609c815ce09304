#include <gmock/gmock.h>
#include <sys/resource.h>

#include <keel/bytes.hpp>
#include <list>

#include "reliability/usage.hpp"
#include "support/becomes.hpp"
#include "support/broker_process.hpp"
#include "support/remoting_client.hpp"
#include "support/results.hpp"

namespace keel::test {
namespace {

using remoting::ResponseCode;

constexpr const char* small_buffers = R"(
    storage.commitlog = { flush = "sync", segment_size = "1MiB" }
    transport.remoting = { listen = "127.0.0.1:0", threads = 1, max_buffered = "64MiB" }
    transport.grpc = { listen = "127.0.0.1:0", max_buffered = "64MiB" })";

/// The defaults, sized as they are under a cgroup limit of 256 MiB and 1 CPU.
constexpr const char* small_machine = R"(
    broker.max_memory = "256MiB"
    storage.commitlog = {}
    transport.remoting = { listen = "127.0.0.1:0", threads = 1 }
    transport.grpc = { listen = "127.0.0.1:0" })";

class Overload : public testing::TestWithParam<const char*> {
 protected:
  void TearDown() override {
    EXPECT_EQ(bystander.pull("g", "orders", 1, bystander.send("orders", 1, "served")).bodies(),
              std::vector<std::string>{"served"});
    const std::int64_t peak = peak_resident_kib(broker.pid()) / 1024;
    RecordProperty("peak_resident_mib", std::to_string(peak));
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    EXPECT_LT(peak, 256);
#endif
    EXPECT_EQ(broker.terminate(), 0) << broker.log();
  }

  RemotingClient& connect() { return crowd.emplace_back(broker.address("remoting")); }

  void expect_heap_below(std::int64_t mebibytes) const {
    const std::int64_t heap = heap_kib(broker.pid()) / 1024;
    RecordProperty("heap_mib", std::to_string(heap));
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    mebibytes += 2'048;  // A sanitizer holds on to freed memory, and adds its own.
#endif
    EXPECT_LT(heap, mebibytes);
  }

  BrokerProcess broker{GetParam() + std::string{R"(
      [replication.standalone]
      [filter.tag]
      [topics.orders]
      queues = 2)"}};
  RemotingClient bystander{broker.address("remoting")};
  std::list<RemotingClient> crowd;
};

INSTANTIATE_TEST_SUITE_P(With, Overload, testing::Values(small_buffers, small_machine),
                         [](const auto& test) {
                           return test.index == 0 ? "SmallBuffers" : "SmallMachine";
                         });

TEST_P(Overload, NoneOf16384SendsInFlightIsRefused) {
  constexpr int each = 1'024;
  const Request send = requests::send("orders", 0, std::string(1'024, 'x'));
  while (crowd.size() < 16) connect();
  for (int i = 0; i < each; ++i) {
    for (RemotingClient& client : crowd) client.start(send);
  }
  for (RemotingClient& client : crowd) {
    for (int i = 0; i < each; ++i) ASSERT_EQ(client.await_any_reply().code, 0);
  }
  EXPECT_EQ(bystander.send("orders", 0, "next"), 16'384);
  expect_heap_below(64);
}

TEST_P(Overload, TenThousandConnectionsAreAllServed) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  if (files.rlim_max < 10'200) GTEST_SKIP() << "the hard limit on open files is too low";
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  while (crowd.size() < 10'000) connect().start(requests::send("orders", 0, "hello"));
  for (RemotingClient& client : crowd) ASSERT_EQ(client.await_any_reply().code, 0);
  expect_heap_below(64);
}

TEST_P(Overload, MemoryFollowsTheBytesReceivedNotThoseAnnounced) {
  std::string start;
  append_big_endian<std::uint32_t>(start, remoting::max_frame_size - 4);
  append_big_endian<std::uint32_t>(start, remoting::max_header_size);
  while (crowd.size() < 500) connect().write_raw(start + "{");
  bystander.send("orders", 0, "after them");
  expect_heap_below(16);
}

TEST_P(Overload, ClientsThatNeverFinishARequestAreClosed) {
  std::string most;
  append_big_endian<std::uint32_t>(most, remoting::max_frame_size - 4);
  append_big_endian<std::uint32_t>(most, 2);
  most.resize(8 << 20);
  while (crowd.size() < 40) connect().write_raw(most);
  crowd.front().await_close();
  expect_heap_below(160);
}

TEST_P(Overload, ClientsThatNeverReadAreClosed) {
  bystander.send("orders", 0, std::string(2 << 20, 'x'));
  // How many it takes depends on how much of each one's replies the kernel holds.
  const auto add_one = [&] {
    if (crowd.size() == 300) return broker.log();
    RemotingClient& client = connect();
    for (int i = 0; i < 50; ++i) client.start(requests::pull("g", "orders", 0, 0));
    return broker.log();
  };
  while (crowd.size() < 60) add_one();
  EXPECT_TRUE(becomes(add_one, testing::HasSubstr("max_buffered")));
  expect_heap_below(160);
}

void append_http2_frame(std::string& out, std::uint8_t type, std::uint8_t flags,
                        std::uint32_t stream, std::string_view payload) {
  append_big_endian<std::uint32_t>(out, static_cast<std::uint32_t>(payload.size() << 8 | type));
  append_big_endian<std::uint8_t>(out, flags);
  append_big_endian<std::uint32_t>(out, stream);
  out += payload;
}

/// No gRPC library will send part of a request. This is 3 MiB of 4.
std::string unfinished_grpc_call() {
  std::string headers;
  for (const auto& [name, value] : {std::pair{":method", "POST"},
                                    {":scheme", "http"},
                                    {":path", "/apache.rocketmq.v2.MessagingService/SendMessage"},
                                    {":authority", "keel"},
                                    {"content-type", "application/grpc"},
                                    {"te", "trailers"}}) {
    headers += '\0';
    append_sized<std::uint8_t>(headers, name);
    append_sized<std::uint8_t>(headers, value);
  }
  std::string call;
  append_http2_frame(call, /*settings*/ 4, /*acknowledged*/ 1, 0, {});
  append_http2_frame(call, /*headers*/ 1, /*whole*/ 4, 1, headers);
  std::string start(1, '\0');
  append_big_endian<std::uint32_t>(start, 4 << 20);
  append_http2_frame(call, /*data*/ 0, 0, 1, start);
  while (call.size() < 3 << 20) append_http2_frame(call, 0, 0, 1, std::string(16'384, 'x'));
  return call;
}

TEST_P(Overload, GrpcClientsThatNeverFinishARequestHoldBoundedMemory) {
  const std::string call = unfinished_grpc_call();
  std::vector<std::unique_ptr<RawConnection>> stalled;
  while (stalled.size() < 120) {
    RawConnection& client = *stalled.emplace_back(
        must(RawConnection::open(broker.address("grpc"), std::chrono::seconds{30})));
    client.output() = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    append_http2_frame(client.output(), /*settings*/ 4, 0, 0, {});
    while (client.has_output()) must(client.flush());
    must(client.wait());
    client.output() = call;
    while (client.has_output() && client.wait()) {
    }
  }
  expect_heap_below(80);
}

TEST_P(Overload, ReadersOfOneLargeMessageAreNotTakenForStuck) {
  while (crowd.size() < 60) {
    connect().start(requests::pull("g", "orders", 0, 0)
                        .with("sysFlag", "6")
                        .with("suspendTimeoutMillis", "60000"));
    crowd.back().query_offset("g", "orders", 0);
  }
  bystander.send("orders", 0, std::string(2 << 20, 'x'));
  for (RemotingClient& client : crowd) EXPECT_EQ(client.await_any_reply().bodies().size(), 1);
}

TEST_P(Overload, RunningOutOfDescriptorsLeavesTheStoreItsOwn) {
  bystander.send("orders", 0, "first");
  const rlimit few{200, 200};
  ASSERT_EQ(prlimit(broker.pid(), RLIMIT_NOFILE, &few, nullptr), 0);
  while (crowd.size() < 300) connect();
  crowd.back().await_close();
  EXPECT_THAT(broker.log(), testing::HasSubstr("ulimit -n"));

  // Each of these starts a segment.
  for (int i = 0; i < 5; ++i) bystander.send("orders", 0, std::string(1 << 20, 'x'));
  crowd.clear();
  EXPECT_TRUE(becomes([&] { return open_descriptors(broker.pid()); }, testing::Lt(50)));
  connect().send("orders", 0, "a newcomer");
}

}  // namespace
}  // namespace keel::test
