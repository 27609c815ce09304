#include "common/property_scan.hpp"

#include "property.hpp"

namespace keel::test {
namespace {

TEST(PropertyScan, GivesWhatNextPropertyGives) {
  EXPECT_TRUE(holds_for_all([] {
    const auto text =
        *rc::gen::container<std::string>(*any_below(70), rc::gen::elementOf(std::string{"\1\2\0\x81"
                                                                                        "abcd",
                                                                                        8}));
    std::vector<std::pair<std::string, std::string>> expected;
    std::vector<std::pair<std::string, std::string>> scanned;
    for (std::string_view rest = text; const auto next = next_property(rest);)
      expected.emplace_back(next->name, next->value);
    for_each_property(text, [&](Property next) { scanned.emplace_back(next.name, next.value); });
    RC_ASSERT(scanned == expected);
  }));
}

}  // namespace
}  // namespace keel::test
