#include "check/costs.hpp"

#include <fmt/core.h>

#include <chrono>
#include <tuple>

#include "check/supervisor.hpp"

namespace keel::check {
namespace {

using conformance::value_of;

/// The mean of as many calls as fit a tenth of a second, and no more than `most`.
void print_cost(std::string_view what, std::size_t most, const auto& call) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  std::size_t calls = 0;
  while (calls < most && Clock::now() - start < std::chrono::milliseconds{100}) {
    for (const std::size_t next_look = std::min(calls + calls / 4 + 1, most); calls < next_look;
         ++calls)
      call(calls);
  }
  const std::chrono::duration<double, std::nano> each =
      (Clock::now() - start) / static_cast<double>(calls);
  print_result("cost", what,
               each.count() < 1'000 ? fmt::format("{:.0f} ns per call", each.count())
                                    : fmt::format("{:.1f} us per call", each.count() / 1'000));
}

constexpr std::size_t any_number = 100'000'000;

}  // namespace

void print_costs(const conformance::FilterSubject& filter) {
  print_cost("create and destroy", any_number,
             [&](std::size_t) { value_of(filter.compile(filter.expression)); });
  const conformance::FilterDriver compiled = value_of(filter.compile(filter.expression));
  const std::vector<conformance::Sample> samples = conformance::samples_for(filter.expression);
  print_cost("match", any_number, [&](std::size_t call) {
    std::ignore = compiled.matches(samples[call % samples.size()]);
  });
}

void print_costs(const conformance::AllocatorDriver& allocator) {
  for (const auto& [queues, members] : {std::pair{16, 4}, {1'024, 100}}) {
    conformance::Group group{{"broker-1"}, queues, {}};
    for (int member = 0; member < members; ++member)
      group.members.push_back(fmt::format("client-{:03}", member));
    print_cost(fmt::format("allocate {} queues to {} members", queues, members), any_number,
               [&](std::size_t) { value_of(allocator.allocate(group)); });
  }
}

void print_costs(const conformance::InterceptorDriver& interceptor) {
  const conformance::SampleSend send{.message = {.body = std::string(100, 'x')}};
  print_cost("intercept", any_number,
             [&](std::size_t) { std::ignore = interceptor.intercept(send); });
}

void print_costs(const conformance::AuthenticatorSubject& authenticator) {
  const conformance::AuthenticatorDriver created = value_of(authenticator.create());
  const std::string name =
      authenticator.user.empty() ? "keel-check-unknown-user" : authenticator.user;
  // It may be asking a directory that others depend on.
  constexpr std::size_t few = 100;
  print_cost("find", few, [&](std::size_t) { value_of(created.find(name)); });
}

void print_costs(conformance::StorageRig& rig) {
  conformance::StorageDriver driver{.storage = value_of(rig.open()), .time = rig.now_ms()};
  const std::vector<conformance::Draft> one{{1, std::string(1'024, 'x')}};
  print_cost("append 1 KiB", 50'000, [&](std::size_t) { driver.append_all(one); });
  const auto stored = static_cast<std::size_t>(driver.bounds_of(1).end);
  print_cost("read 1 KiB", any_number, [&](std::size_t call) {
    value_of(driver.storage->read_queue(
        {.queue = 1, .from = static_cast<QueueOffset>(call % stored), .max_scanned = 1},
        [](const Record&) { return Visit::proceed; }));
  });
}

void print_costs(const conformance::CreateArchive& create) {
  const conformance::ArchiveScratch scratch{create};
  const std::string bytes(std::size_t{1} << 20, 'x');
  // Each request may cost money.
  constexpr std::size_t few = 20;
  print_cost("put 1 MiB", few, [&](std::size_t call) {
    conformance::require(scratch.archive->put(scratch.base + std::to_string(call), bytes));
  });
  for (const std::size_t kib : {4, 1'024}) {
    print_cost(fmt::format("read {} KiB", kib), few, [&](std::size_t) {
      value_of(scratch.archive->read(scratch.base + "0", 0, kib << 10));
    });
  }
}

}  // namespace keel::check
