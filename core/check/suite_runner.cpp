#include "check/suite_runner.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>

namespace keel::check {
namespace {

std::string_view rule_of(const testing::TestInfo& test) {
  const std::string_view name = test.name();
  return name.substr(0, name.find('/'));
}

/// The test's first failure, on one line, and without GoogleTest's own words.
std::string first_failure_of(const testing::TestResult& result) {
  if (result.total_part_count() == 0) return {};
  constexpr std::size_t max_bytes = 600;
  std::string text = absl::StrReplaceAll(result.GetTestPartResult(0).message(),
                                         {{"Failed\n", ""},
                                          {"C++ exception with description \"", ""},
                                          {"\" thrown in the test body.", ""},
                                          {"\" thrown in the test fixture's constructor.", ""},
                                          {"Google Test trace:", "At"},
                                          {"\n", " "}});
  absl::RemoveExtraAsciiWhitespace(&text);
  return text.substr(0, max_bytes);
}

class ResultPrinter final : public testing::EmptyTestEventListener {
 public:
  explicit ResultPrinter(const BeginStep& begin) : begin_(begin) {}

  void OnTestStart(const testing::TestInfo& test) override { begin_(rule_of(test)); }

  void OnTestEnd(const testing::TestInfo& test) override {
    const testing::TestResult& result = *test.result();
    const char* const shortfall = result.Skipped() ? "skipped" : "BROKEN";
    print_result(result.Passed() ? "ok" : shortfall, rule_of(test), first_failure_of(result));
  }

 private:
  const BeginStep& begin_;
};

}  // namespace

bool run_suite(const std::string& suite, const BeginStep& begin) {
  testing::InitGoogleTest();
  GTEST_FLAG_SET(filter, "*/" + suite + ".*");
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new ResultPrinter{begin});
  return RUN_ALL_TESTS() == 0;
}

}  // namespace keel::check
