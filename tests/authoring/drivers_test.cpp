// The drivers, as an author uses them with no broker.

#include <dlfcn.h>
#include <fmt/core.h>

#include <keel/conformance/allocator_driver.hpp>
#include <keel/conformance/authenticator_driver.hpp>
#include <keel/conformance/filter_driver.hpp>
#include <keel/conformance/interceptor_driver.hpp>
#include <keel/conformance/test_host.hpp>
#include <keel/filter.hpp>

#include "authoring/fixture.hpp"

namespace keel::test {
namespace {

const keel_plugin& entry_of_sample(const std::string& name) {
  void* const library = dlopen(sample(name).c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return *reinterpret_cast<decltype(&keel_plugin_entry)>(dlsym(library, "keel_plugin_entry"))();
}

/// Logs all that it is told about a message.
struct ReportingFilter {
  static keel_verdict match(void* self, const keel_message* message, keel_error* /*error*/) {
    std::string line = fmt::format("{} {} {} {} {} {} {}", to_view(message->topic),
                                   to_view(message->group), message->queue_id, message->attempt,
                                   message->offset, message->born_ms, message->stored_ms);
    for (const Property& one : detail::list_properties(*message))
      line += fmt::format(" {}={}", one.name, one.value);
    const Host host{*static_cast<const keel_host*>(self)};
    host.info(line + " at " + std::to_string(host.now_ms() % 1'000));
    host.counter("seen", "").add();
    return KEEL_VERDICT_DELIVER;
  }

  static constexpr keel_filter table{sizeof(keel_filter),
                                     [](const keel_host* host, keel_bytes, keel_error*) -> void* {
                                       return const_cast<keel_host*>(host);
                                     },
                                     match, [](void*) {}};
};

TEST(Drivers, AFilterGetsEveryFieldOfASample) {
  const keel_plugin plugin{.table = &ReportingFilter::table};
  conformance::TestHost host{plugin};
  const auto filter = must(conformance::FilterDriver::compile(plugin, host.host(), ""));
  host.advance_ms(7);
  EXPECT_TRUE(must(filter.matches({.properties = {{"a", "1"}, {"b", "2"}},
                                   .topic = "rides",
                                   .group = "maps",
                                   .queue_id = 2,
                                   .attempt = 3,
                                   .offset = 4,
                                   .born_ms = 5,
                                   .stored_ms = 6})));
  EXPECT_THAT(host.log(), ElementsAre("rides maps 2 3 4 5 6 a=1 b=2 at 7"));
  EXPECT_EQ(host.count("seen"), 1);
}

TEST(Drivers, AnAllocatorGetsThePreviousOwners) {
  const keel_plugin& plugin = entry_of_sample("allocator_broken_sticky");
  const conformance::TestHost host{plugin, {{"flaw", {"keeps_moving"}}}};
  const auto allocator = must(conformance::AllocatorDriver::create(plugin, host.host()));
  conformance::Group group{{"broker-1"}, 2, {"a", "b", "c"}};
  EXPECT_THAT(must(allocator.allocate(group)), ElementsAre(0, 1));
  group.previous_owners = {1, 2};
  EXPECT_THAT(must(allocator.allocate(group)), ElementsAre(2, 0));
}

TEST(Drivers, AnInterceptorsEditsAndRefusalsComeBack) {
  const keel_plugin& plugin = entry_of_sample("interceptor-cpp");
  const conformance::TestHost host{plugin, {{"max_size", {1'024}}}};
  const auto interceptor = must(conformance::InterceptorDriver::create(plugin, host.host()));

  const auto small = must(interceptor.intercept({.address = "10.0.0.7"}));
  EXPECT_TRUE(small.is_accepted());
  EXPECT_EQ(small.properties.at("sent_from"), "10.0.0.7");

  const auto large = must(interceptor.intercept({.message = {.body = std::string(2'000, 'x')}}));
  EXPECT_EQ(large.admission, KEEL_ADMISSION_REFUSE);
  EXPECT_THAT(large.reason, HasSubstr("2000 bytes"));
}

TEST(Drivers, AnAuthenticatorsUserComesBack) {
  const keel_plugin& plugin = entry_of_sample("authenticator_broken");
  const conformance::TestHost host{plugin, {{"flaw", {"none"}}}};
  const auto authenticator = must(conformance::AuthenticatorDriver::create(plugin, host.host()));
  const UserRecord alice = must(authenticator.find("alice")).value();
  EXPECT_EQ(alice.secret, "secret");
  EXPECT_TRUE(alice.admin);
  EXPECT_FALSE(must(authenticator.find("bob")));
}

TEST(Drivers, ATestHostNamesAMissingOrUnknownSetting) {
  const keel_plugin& plugin = entry_of_sample("interceptor-cpp");
  EXPECT_THAT([&] { conformance::TestHost{plugin}; },
              ::testing::ThrowsMessage<std::invalid_argument>(HasSubstr("a value for max_size")));
  const auto misspell = [&] {
    conformance::TestHost{plugin, {{"max_size", {1}}, {"maxsize", {1}}}};
  };
  EXPECT_THAT(misspell,
              ::testing::ThrowsMessage<std::invalid_argument>(HasSubstr("has: max_size")));
}

}  // namespace
}  // namespace keel::test
