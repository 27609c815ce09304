// What the fuzzer has found, and a few seeded changes to each sample.

#include <gtest/gtest.h>

#include "fuzz/targets.hpp"
#include "reliability/seeds.hpp"
#include "support/files.hpp"

namespace keel::fuzz {
namespace {

std::string changed(std::string input, test::Dice& dice) {
  static const Inputs edges{"-1", "0", "2147483647", "9223372036854775807", "-9223372036854775808"};
  for (int changes = 1 + dice.below(3); changes > 0 && !input.empty(); --changes) {
    const std::size_t at = dice.below(input.size());
    const std::size_t digit = input.find_first_of("0123456789", at);
    if (dice.one_in(3) && digit != std::string::npos) {
      input.replace(digit, 1, dice.pick(edges));
    } else if (dice.one_in(4)) {
      input.erase(at, dice.below(40));
    } else {
      input[at] = static_cast<char>(dice.one_in(3) ? 0xFF : dice.below(256));
    }
  }
  return input;
}

using BadInput = testing::TestWithParam<Target>;
INSTANTIATE_TEST_SUITE_P(, BadInput, testing::ValuesIn(all_targets()),
                         [](const auto& target) { return target.param.name; });

TEST_P(BadInput, IsSurvived) {
  const Target& target = GetParam();
  const std::filesystem::path findings = KEEL_SOURCE_DIRECTORY "/tests/fuzz/findings";
  for (const std::filesystem::path& file : std::filesystem::directory_iterator{findings}) {
    if (file.filename().string().starts_with(target.name)) {
      EXPECT_NO_THROW(target.run(test::read_file(file))) << file;
    }
  }
  const Inputs samples = target.samples();
  for (unsigned seed = 0; seed < test::seed_count(150); ++seed) {
    test::Dice dice{seed};
    EXPECT_NO_THROW(target.run(changed(dice.pick(samples), dice))) << "seed " << seed;
  }
}

}  // namespace
}  // namespace keel::fuzz
