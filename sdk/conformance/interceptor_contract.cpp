// What every interceptor promises.

#include <deque>
#include <future>
#include <keel/conformance/interceptor.hpp>
#include <tuple>

#include "fenced_text.hpp"

namespace keel::conformance {
namespace {

void intercept_all(const InterceptorDriver& interceptor, const std::vector<SampleSend>& sends) {
  for (const SampleSend& send : sends) std::ignore = interceptor.intercept(send);
}

TEST_P(InterceptorConformance, StartsWithItsSettings) {
  if (const Result<InterceptorDriver> created = GetParam()(); !created)
    FAIL() << "create fails: " << created.error().message << " Give its settings with --set.";
}

TEST_P(InterceptorConformance, AcceptsOrRefusesEveryOrdinarySend) {
  const InterceptorDriver interceptor = value_of(GetParam()());
  for (const SampleSend& send : sample_sends()) {
    if (const Result<Interception> outcome = interceptor.intercept(send); !outcome) {
      FAIL() << "intercept fails on a send with the properties "
             << testing::PrintToString(send.message.properties).substr(0, 200) << ": "
             << outcome.error().message;
    }
  }
}

TEST_P(InterceptorConformance, CopesWithABodyThatCannotBeRead) {
  intercept_all(value_of(GetParam()()), {{.message = {.body = std::nullopt}}});
}

// A text has no zero at its end, and is gone after the call.
TEST_P(InterceptorConformance, ReadsASendOnlyWithinItsBoundsAndItsCall) {
  const InterceptorDriver interceptor = value_of(GetParam()());
  for (const SampleSend& send : sample_sends()) {
    std::deque<FencedText> texts;
    std::ignore = interceptor.intercept(
        send, [&](std::string_view text) { return texts.emplace_back(text).view(); });
  }
}

TEST_P(InterceptorConformance, InstancesRunSideBySide) {
  const CreateInterceptor& create = GetParam();
  const std::vector<SampleSend> sends = sample_sends();
  std::vector<InterceptorDriver> instances;
  while (instances.size() < 4) instances.push_back(value_of(create()));
  std::vector<std::future<void>> threads;
  threads.reserve(instances.size());
  for (const InterceptorDriver& instance : instances) {
    threads.push_back(std::async(std::launch::async, [&] {
      for (int round = 0; round < 20; ++round) intercept_all(instance, sends);
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace

std::vector<SampleSend> sample_sends() {
  std::vector<SampleSend> sends{
      {},
      {.message = {{{"TAGS", "paid"}, {"KEYS", "a b"}}, std::string(1 << 16, '\0')}},
      {.message = {.topic = std::string(127, 't')}, .user = "alice", .address = "fd00::1"}};
  std::uint32_t batch_index = 0;
  for (const std::string& value : {std::string{"eu"},
                                   {"0"},
                                   {"-1.5"},
                                   {"%s%n"},
                                   {"欧洲"},
                                   {"\xff"},
                                   std::string(1'500, 'x')}) {
    SampleSend& send = sends.emplace_back(SampleSend{.user = "bob", .batch_index = batch_index++});
    send.message.body = value;
    for (const char* name : {"TAGS", "KEYS", "UNIQ_KEY", "region"})
      send.message.properties[name] = value;
  }
  return sends;
}

}  // namespace keel::conformance
