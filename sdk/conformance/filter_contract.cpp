// What every filter promises.

#include <algorithm>
#include <future>
#include <keel/conformance/filter.hpp>
#include <set>
#include <tuple>

#include "fenced_text.hpp"

namespace keel::conformance {
namespace {

std::string describe(const Sample& sample) {
  return "a message with the properties " +
         testing::PrintToString(sample.properties).substr(0, 200);
}

std::set<std::string> words_of(std::string_view text) {
  std::set<std::string> words{"lat", "lon", "region"};
  while (!text.empty() && words.size() < 16) {
    const std::string_view word = text.substr(0, text.find_first_of(" ,;:=<>!~|&()'\""));
    if (!word.empty()) words.emplace(word);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return words;
}

void match_all(const FilterDriver& filter, const std::vector<Sample>& samples) {
  for (const Sample& sample : samples) std::ignore = filter.matches(sample);
}

TEST_P(FilterConformance, CompilesItsExpression) {
  const auto& [compile, expression] = GetParam();
  const Result<FilterDriver> filter = compile(expression);
  if (!filter) FAIL() << "create refuses \"" << expression << "\": " << filter.error().message;
}

TEST_P(FilterConformance, GivesAVerdictOnEveryOrdinaryMessage) {
  const auto& [compile, expression] = GetParam();
  const FilterDriver filter = value_of(compile(expression));
  for (const Sample& sample : samples_for(expression)) {
    const Result<bool> verdict = filter.matches(sample);
    if (!verdict)
      FAIL() << "match fails on " << describe(sample)
             << ", which would stop its queue: " << verdict.error().message;
  }
}

TEST_P(FilterConformance, CopesWithABodyThatCannotBeRead) {
  const FilterDriver filter = value_of(GetParam().compile(GetParam().expression));
  match_all(filter, {{.body = std::nullopt}});
}

TEST_P(FilterConformance, ReadsNoFurtherThanTheEndOfItsExpression) {
  const FencedText expression{GetParam().expression};
  value_of(GetParam().compile(expression.view()));
}

TEST_P(FilterConformance, KeepsNoPointerIntoItsExpression) {
  const auto& [compile, expression] = GetParam();
  const FilterDriver filter = value_of(compile(FencedText{expression}.view()));
  match_all(filter, samples_for(expression));
}

TEST_P(FilterConformance, CompilesAnyExpressionOrSaysWhyNot) {
  const auto& [compile, valid] = GetParam();
  constexpr std::size_t longest = std::size_t{64} << 10;
  std::vector<std::string> odd{
      std::string{"\0\xff\n", 3},
      "%s%n",
      valid + valid,
      std::string(longest, '('),
      std::string(longest, '9'),
      std::string(longest / 2, 'a') + valid + std::string(longest / 4, 'a')};
  for (std::size_t size = 0; size < std::min<std::size_t>(valid.size(), 200); ++size)
    odd.push_back(valid.substr(0, size));
  const std::vector<Sample> samples = samples_for(valid);
  for (const std::string& expression : odd) {
    if (const Result<FilterDriver> filter = compile(expression)) match_all(*filter, samples);
  }
}

TEST_P(FilterConformance, DeliversOnlyTheTagsThatItLists) {
  const auto& [compile, expression] = GetParam();
  const FilterDriver filter = value_of(compile(expression));
  for (const Sample& sample : samples_for(expression)) {
    if (filter.tags().empty() || std::ranges::count(filter.tags(), sample.property("TAGS")) != 0)
      continue;
    if (const Result<bool> verdict = filter.matches(sample); verdict && *verdict) {
      FAIL() << "match delivers " << describe(sample)
             << ", whose tag `tags` does not list, so a broker would skip it";
    }
  }
}

TEST_P(FilterConformance, InstancesRunSideBySide) {
  const FilterSubject& subject = GetParam();
  const std::vector<Sample> samples = samples_for(subject.expression);
  std::vector<std::future<void>> threads(4);
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (int round = 0; round < 20; ++round)
        match_all(value_of(subject.compile(subject.expression)), samples);
    });
  }
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace

std::vector<Sample> samples_for(std::string_view expression) {
  const std::set<std::string> names = words_of(expression);
  std::set<std::string> values = names;
  values.insert({"0", "-1.5", "1e999", "true", "欧洲", "\xff", std::string(1'500, 'x')});
  std::vector<Sample> samples{{},
                              {{{"TAGS", "paid"}, {"KEYS", "a b"}}, std::string(1 << 16, '\0')}};
  // A late retry from far into a queue, by a producer whose clock is not set.
  samples.push_back(
      {.queue_id = 1'023, .attempt = 17, .offset = QueueOffset{1} << 40, .born_ms = 0});
  for (const std::string& value : values) {
    Sample sample{.body = value};
    for (const std::string& name : names) sample.properties[name] = value;
    samples.push_back(sample);
    sample.properties["TAGS"] = value;
    samples.push_back(sample);
  }
  return samples;
}

}  // namespace keel::conformance
