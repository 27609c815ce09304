// What `keel plugin check` runs:
//
//   check-plugin LIBRARY STEP_LIMIT_MS [--set KEY=VALUE | --expression TEXT | --user NAME]...

#include <fmt/core.h>

#include <keel/conformance/allocator.hpp>

#include "check/costs.hpp"
#include "check/node_suites.hpp"
#include "check/send_cost.hpp"
#include "check/storage_rig.hpp"
#include "check/suite_runner.hpp"
#include "common/networks.hpp"
#include "kernel/text.hpp"

namespace keel::check {
namespace {

using conformance::AllocatorConformance;
using conformance::ArchiveConformance;
using conformance::AuthenticatorConformance;
using conformance::FilterConformance;
using conformance::InterceptorConformance;
using conformance::StorageConformance;
using conformance::value_of;

struct Request {
  std::string library;
  std::chrono::milliseconds step_limit;
  std::vector<std::string> settings = {};
  /// Those that were given as second.KEY=VALUE, without that prefix.
  std::vector<std::string> second_settings = {};
  std::vector<std::string> expressions = {};
  std::string user = {};
};

// GoogleTest reads these when it starts.
std::vector<conformance::FilterSubject> filters;
std::vector<conformance::CreateAllocator> allocators;
std::vector<conformance::MakeStorageRig> storages;
std::vector<conformance::CreateInterceptor> interceptors;
std::vector<conformance::AuthenticatorSubject> authenticators;
std::vector<conformance::CreateArchive> archives;

INSTANTIATE_TEST_SUITE_P(Checked, FilterConformance, testing::ValuesIn(filters));
INSTANTIATE_TEST_SUITE_P(Checked, AllocatorConformance, testing::ValuesIn(allocators));
INSTANTIATE_TEST_SUITE_P(Checked, StorageConformance, testing::ValuesIn(storages));
INSTANTIATE_TEST_SUITE_P(Checked, InterceptorConformance, testing::ValuesIn(interceptors));
INSTANTIATE_TEST_SUITE_P(Checked, AuthenticatorConformance, testing::ValuesIn(authenticators));
INSTANTIATE_TEST_SUITE_P(Checked, ArchiveConformance, testing::ValuesIn(archives));

constexpr std::string_view cost_step = "RunsUnderLoad";

bool check_filter(PluginUnderTest& subject, const Request& request, const BeginStep& begin) {
  begin("CompilesItsExpression");
  filters = value_of(subject.filters(value_of(subject.host()), request.expressions));
  for (const auto& filter : filters) print_result("with", "the expression", filter.expression);
  if (!run_suite("FilterConformance", begin)) return false;
  begin(cost_step);
  print_costs(filters.front());
  return true;
}

bool check_allocator(PluginUnderTest& subject, const BeginStep& begin) {
  allocators = {[&subject, host = value_of(subject.host())] {
    return conformance::AllocatorDriver::create(subject.plugin().descriptor(), host);
  }};
  if (!run_suite("AllocatorConformance", begin)) return false;
  begin(cost_step);
  print_costs(value_of(allocators.front()()));
  return true;
}

bool check_storage(PluginUnderTest& subject, const std::filesystem::path& scratch,
                   const BeginStep& begin) {
  storages = {[&] { return std::make_unique<AnyStorageRig>(subject, scratch); }};
  if (!run_suite("StorageConformance", begin)) return false;
  begin(cost_step);
  AnyStorageRig rig{subject, scratch, /*is_small=*/false};
  print_costs(rig);
  return true;
}

bool check_archive(PluginUnderTest& subject, const std::filesystem::path& scratch,
                   const BeginStep& begin) {
  std::vector<std::string> imposed;
  if (subject.setting("path") != nullptr) imposed.push_back("path=" + scratch.string());
  archives = {[&subject, host = value_of(subject.host(imposed))] {
    return subject.plugin().table<Factory<Archive>>().create(host);
  }};
  // A wrong setting or a server that is down would otherwise break each rule in turn.
  constexpr std::string_view first_step = "StartsWithItsSettings";
  begin(first_step);
  conformance::require(value_of(archives.front()())->list("keel-check/", [](const auto&) {}));
  print_result("ok", first_step);
  if (!run_suite("ArchiveConformance", begin)) return false;
  begin(cost_step);
  print_costs(archives.front());
  return true;
}

bool check_interceptor(PluginUnderTest& subject, const BeginStep& begin) {
  interceptors = {[&subject, host = value_of(subject.host())] {
    return conformance::InterceptorDriver::create(subject.plugin().descriptor(), host);
  }};
  if (!run_suite("InterceptorConformance", begin)) return false;
  begin(cost_step);
  print_costs(value_of(interceptors.front()()));
  print_added_send_cost(subject);
  return true;
}

bool check_authenticator(PluginUnderTest& subject, const std::string& user,
                         const BeginStep& begin) {
  const auto create = [&subject, host = value_of(subject.host())] {
    return conformance::AuthenticatorDriver::create(subject.plugin().descriptor(), host);
  };
  const auto is_address = [](std::string_view text) { return Network::parse(text).has_value(); };
  authenticators = {{create, user, is_address}};
  if (!run_suite("AuthenticatorConformance", begin)) return false;
  begin(cost_step);
  print_costs(authenticators.front());
  return true;
}

/// An option that had no effect would make the check look more thorough than it was.
void refuse_options_of_other_kinds(const Request& request, const kernel::PluginId& id) {
  const auto refuse = [&](bool is_given, std::string_view option, keel_plugin_kind kind) {
    if (!is_given || id.kind() == kind) return;
    throw std::runtime_error(fmt::format("{} is only for {} plugins, but this is {}. Leave it out.",
                                         option, kernel::name_of_kind(kind), id.title()));
  };
  refuse(!request.user.empty(), "--user", KEEL_PLUGIN_AUTHENTICATOR);
  refuse(!request.second_settings.empty(), "--set second.KEY", KEEL_PLUGIN_REPLICATION);
}

bool check_plugin(const Request& request, const std::filesystem::path& scratch,
                  const BeginStep& begin) {
  begin("Loads");
  // The second time, it is loaded as a broker would load a plugin of its kind.
  const kernel::PluginId id = value_of(kernel::Plugin::load(request.library))->id();
  refuse_options_of_other_kinds(request, id);
  PluginUnderTest subject{value_of(kernel::Plugin::load(request.library, id)), request.settings};
  value_of(subject.host());

  print_result("ok", "Loads",
               fmt::format("{} {}", id.title(), subject.plugin().descriptor().version));
  const Patience patience = request.step_limit / 2;
  switch (id.kind()) {
    case KEEL_PLUGIN_FILTER:
      return check_filter(subject, request, begin);
    case KEEL_PLUGIN_ALLOCATOR:
      return check_allocator(subject, begin);
    case KEEL_PLUGIN_INTERCEPTOR:
      return check_interceptor(subject, begin);
    case KEEL_PLUGIN_AUTHENTICATOR:
      return check_authenticator(subject, request.user, begin);
    case KEEL_PLUGIN_STORAGE:
      return check_storage(subject, scratch, begin);
    case KEEL_PLUGIN_ARCHIVE:
      return check_archive(subject, scratch, begin);
    case KEEL_PLUGIN_TRANSPORT:
      return check_transport(subject, patience, begin);
    case KEEL_PLUGIN_REPLICATION:
      return check_replication(subject, request.second_settings, patience, begin);
    default:
      throw std::logic_error(fmt::format("there is no suite for {} plugins", id.kind_name()));
  }
}

Request parse_request(const std::vector<std::string>& arguments) {
  constexpr std::string_view second = "second.";
  Request request{arguments.at(0), std::chrono::milliseconds{std::stoi(arguments.at(1))}};
  for (std::size_t i = 2; i < arguments.size(); i += 2) {
    const std::string& value = arguments.at(i + 1);
    if (arguments[i] == "--user") {
      request.user = value;
    } else if (arguments[i] == "--expression") {
      request.expressions.push_back(value);
    } else if (value.starts_with(second)) {
      request.second_settings.push_back(value.substr(second.size()));
    } else {
      request.settings.push_back(value);
    }
  }
  return request;
}

int run(const std::vector<std::string>& arguments) {
  const Request request = parse_request(arguments);
  const auto work = [&](const BeginStep& begin, const std::filesystem::path& scratch) {
    std::string step;
    try {
      return check_plugin(request, scratch, [&](std::string_view next) { begin(step = next); });
    } catch (const std::exception& exception) {
      print_result("BROKEN", step, exception.what());
      return false;
    }
  };
  if (!supervise(request.step_limit, work))
    throw std::runtime_error(request.library + " does not conform");
  fmt::print("{} conforms\n", kernel::escape_controls(request.library));
  return 0;
}

}  // namespace
}  // namespace keel::check

int main(int argc, char** argv) {
  try {
    return keel::check::run({argv + 1, argv + argc});
  } catch (const std::exception& exception) {
    fmt::print(stderr, "keel: {}\n", keel::kernel::escape_controls(exception.what()));
    return 1;
  }
}
