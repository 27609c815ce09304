// What `keel plugin check` runs:
//
//   check-plugin LIBRARY STEP_LIMIT_MS [--set KEY=VALUE | --expression TEXT]...

#include <fmt/core.h>

#include <keel/conformance/allocator.hpp>

#include "check/costs.hpp"
#include "check/storage_rig.hpp"
#include "check/suite_runner.hpp"
#include "kernel/text.hpp"

namespace keel::check {
namespace {

using conformance::AllocatorConformance;
using conformance::FilterConformance;
using conformance::StorageConformance;
using conformance::value_of;

struct Request {
  std::string library;
  std::vector<std::string> settings = {};
  std::vector<std::string> expressions = {};
};

// GoogleTest reads these when it starts.
std::vector<conformance::FilterSubject> filters;
std::vector<conformance::CreateAllocator> allocators;
std::vector<conformance::MakeStorageRig> storages;

INSTANTIATE_TEST_SUITE_P(Checked, FilterConformance, testing::ValuesIn(filters));
INSTANTIATE_TEST_SUITE_P(Checked, AllocatorConformance, testing::ValuesIn(allocators));
INSTANTIATE_TEST_SUITE_P(Checked, StorageConformance, testing::ValuesIn(storages));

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

bool check_plugin(const Request& request, const std::filesystem::path& scratch,
                  const BeginStep& begin) {
  begin("Loads");
  // The second time, it is loaded as a broker would load a plugin of its kind.
  const kernel::PluginId id = value_of(kernel::Plugin::load(request.library))->id();
  PluginUnderTest subject{value_of(kernel::Plugin::load(request.library, id)), request.settings};
  value_of(subject.host());

  print_result("ok", "Loads",
               fmt::format("{} {}", id.title(), subject.plugin().descriptor().version));
  if (id.kind() == KEEL_PLUGIN_FILTER) return check_filter(subject, request, begin);
  if (id.kind() == KEEL_PLUGIN_ALLOCATOR) return check_allocator(subject, begin);
  if (id.kind() == KEEL_PLUGIN_STORAGE) return check_storage(subject, scratch, begin);
  print_result("skipped", "Conforms",
               fmt::format("there is no suite for {} plugins", id.kind_name()));
  return true;
}

int run(const std::vector<std::string>& arguments) {
  Request request{arguments.at(0)};
  for (std::size_t i = 2; i < arguments.size(); i += 2) {
    (arguments[i] == "--set" ? request.settings : request.expressions)
        .push_back(arguments.at(i + 1));
  }
  const auto work = [&](const BeginStep& begin, const std::filesystem::path& scratch) {
    std::string step;
    try {
      return check_plugin(request, scratch, [&](std::string_view next) { begin(step = next); });
    } catch (const std::exception& exception) {
      print_result("BROKEN", step, exception.what());
      return false;
    }
  };
  if (supervise(std::chrono::milliseconds{std::stoi(arguments.at(1))}, work)) return 0;
  throw std::runtime_error(request.library + " does not conform");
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
