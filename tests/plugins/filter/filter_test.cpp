#include <gtest/gtest.h>

#include <initializer_list>
#include <string>
#include <utility>

#include "plugins/filter/compiled_filter.hpp"
#include "support/results.hpp"

namespace keel::test {
namespace {

Result<CompiledFilter> tag(std::string_view expression) {
  return CompiledFilter::compiler("filter.tag")(expression);
}

Result<CompiledFilter> regex(std::string_view expression) {
  return CompiledFilter::compiler("filter.regex")(expression);
}

std::string repeated(std::string_view text, int count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

TEST(TagFilter, ComparesWholeTagsAndNotTheirHashes) {
  const CompiledFilter filter = must(tag(" paid ||Aa|| "));
  EXPECT_EQ(filter.tags(), (std::vector<std::string_view>{"Aa", "paid"}));
  EXPECT_TRUE(filter.matches({{"TAGS", "paid"}}));
  EXPECT_TRUE(filter.matches({{"TAGS", "Aa"}}));
  EXPECT_FALSE(filter.matches({{"TAGS", "BB"}}));  // Java gives it the hash of "Aa".
  EXPECT_FALSE(filter.matches({{"TAGS", "Paid"}}));
  EXPECT_FALSE(filter.matches({}));
}

TEST(TagFilter, AStarOrNothingTakesAllButBareSeparatorsAreRefused) {
  for (const char* everything : {"*", " * ", ""}) {
    EXPECT_TRUE(must(tag(everything)).matches({}));
    EXPECT_TRUE(must(tag(everything)).tags().empty());
  }
  EXPECT_TRUE(fails(tag(" || "), Cause::invalid_filter, "names no tag"));
}

TEST(RegexFilter, SearchesOnePropertyUnanchored) {
  EXPECT_TRUE(must(regex("region ~ ^eu-")).matches({{"region", "eu-west"}}));
  EXPECT_FALSE(must(regex("region ~ ^eu-")).matches({{"region", "not-eu-west"}}));
  EXPECT_TRUE(must(regex("region~eu-")).matches({{"region", "not-eu-west"}}));
  EXPECT_TRUE(must(regex("path ~ ^~/a b$ ")).matches({{"path", "~/a b"}}));
  EXPECT_FALSE(must(regex("region ~ .*")).matches({{"zone", "eu"}}));
}

TEST(RegexFilter, APatternThatWouldBacktrackForEverEnds) {
  EXPECT_FALSE(must(regex("a ~ ^(x+x+)+y")).matches({{"a", std::string(30'000, 'x')}}));
}

TEST(RegexFilter, RefusesWhatItCannotRunAndPrintsNothing) {
  testing::internal::CaptureStderr();
  for (const char* malformed : {"", "region", " ~ eu", "my region ~ eu"}) {
    EXPECT_TRUE(fails(regex(malformed), Cause::invalid_filter, "Write PROPERTY ~ PATTERN"));
  }
  EXPECT_TRUE(fails(regex("a ~ (eu"), Cause::invalid_filter, "missing ): (eu"));
  EXPECT_TRUE(fails(regex(R"(a ~ \pL{1000})"), Cause::invalid_filter, "more than 256 KiB"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

const Properties order{{"TAGS", "paid"},
                       {"one", "1"},
                       {"price", "1.5"},
                       {"big", "9007199254740993"},
                       {"less_big", "9007199254740992"},
                       {"least", "-9223372036854775808"},
                       {"name", "it's"},
                       {"flag", "TRUE"},
                       {"$_9", "nan"}};

/// A filter shows only "true", so its negation tells false from unknown.
void expect_all(std::string_view expected, std::initializer_list<std::string> expressions) {
  for (const std::string& expression : expressions) {
    const bool holds = must(sql92(expression)).matches(order);
    const bool opposite_holds = must(sql92("NOT (" + expression + "\n)")).matches(order);
    EXPECT_EQ(holds, expected == "true") << expression;
    EXPECT_EQ(opposite_holds, expected == "false") << expression;
  }
}

TEST(Sql92, ReadsEveryKindOfToken) {
  expect_all("true", {"TAGS in ('new', 'paid') aNd one Is Not Null", "name = 'it''s'",
                      "$_9 = 'nan'", "one=1L", "one = 01", "one = 1.", "price = .15E+1",
                      "price = 15e-1", "one > 0.0", "one = - -1", "one = +1", "tags IS NULL",
                      "one /* = 2 **/ =\t1 -- AND FALSE", "-- why\r\nTRUE", "name <> '--'"});
}

TEST(Sql92, ComparesNumbersByValue) {
  expect_all("true", {"price > 1", "one = 1.0", "one = '1'", "one <> '1.0'", "'1' = 1", "big > 1",
                      "big > less_big", "big <> 9007199254740992", "big > 9007199254740992.0",
                      "least = -9223372036854775808", "-least = 9223372036854775808",
                      "big < 18446744073709551615", "-one < 0", "price BETWEEN one AND 1.5",
                      "price NOT BETWEEN -2 AND 1"});
}

TEST(Sql92, WhatIsMissingOrNoNumberIsUnknown) {
  expect_all("unknown", {"gone = 'x'", "'x' <> gone", "gone = gone", "gone > 1", "gone", "NULL",
                         "gone NOT IN ('x')", "gone CONTAINS 'x'", "gone NOT ENDSWITH 'x'",
                         "name > 1", "name = 1", "$_9 <> 0", "name < one", "gone = 1 AND TRUE",
                         "gone = 1 OR FALSE", "one BETWEEN 0 AND gone"});
  expect_all("true", {"name > 1 OR one = 1", "(gone = 1) IS NULL", "NULL IS NULL"});
  expect_all("false", {"name > 1 AND one = 2", "one BETWEEN 2 AND gone", "name IS NULL"});
}

TEST(Sql92, APropertyIsTrueIfItSaysSo) {
  expect_all("true", {"flag", "flag = TRUE", "TRUE = flag", "name = FALSE", "NOT one"});
}

TEST(Sql92, SearchesText) {
  expect_all("true", {"TAGS CONTAINS 'ai'", "TAGS STARTSWITH 'pa'", "TAGS ENDSWITH 'id'",
                      "TAGS CONTAINS ''", "TAGS NOT STARTSWITH 'ai'", "TAGS NOT CONTAINS 'AI'"});
}

TEST(Sql92, BindsComparisonsThenNotThenAndThenOr) {
  expect_all("true", {"TRUE OR TRUE AND FALSE", "NOT TAGS = 'new'", "NOT one > 5",
                      "NOT one IS NULL", "NOT TRUE OR TRUE", "one > 0 = TRUE", "flag = NOT FALSE"});
  expect_all("false", {"(TRUE OR TRUE) AND FALSE", "NOT FALSE AND FALSE"});
}

TEST(Sql92, ARefusalPointsAtTheFault) {
  const std::initializer_list<std::pair<const char*, const char*>> refusals{
      {"", "1 (the end): expected a property"},
      {"a = 1 b = 2", R"(7 ("b = 2"): expected AND, OR)"},
      {"a = 1 + 1", R"(7 ("+ 1"): expected AND, OR)"},
      {"a LIKE 'x%'", R"(3 ("LIKE 'x%'"): expected AND, OR)"},
      {"a = 'é' AND", "12 (the end): expected a property"},
      {"(a = 1", "7 (the end): expected \")\""},
      {"a != 1", R"(3 ("!= 1"): SQL92 has no !=. Write <>.)"},
      {"a = \"x\"", R"(5 (""x""): text goes in single quotes)"},
      {"a = 1 && b", R"(7 ("&& b"): SQL92 has no use for this character)"},
      {"a = 'x''", R"(5 ("'x''"): this text never ends)"},
      {"a /*/", R"(3 ("/*/"): this comment never ends)"},
      {"a = NULL", R"(5 ("NULL"): a comparison with NULL is never true)"},
      {"a IS 1", R"(6 ("1"): expected "NULL")"},
      {"a NOT NULL", R"(7 ("NULL"): expected BETWEEN, IN)"},
      {"a > 'x'", R"(5 ("'x'"): only numbers have an order)"},
      {"TRUE <= a", R"(1 ("TRUE <= a"): only numbers have an order)"},
      {"TRUE = 1", R"(8 ("1"): this is compared with a condition)"},
      {"a BETWEEN -1 AND -5", R"(11 ("-1 AND -5"): nothing lies between)"},
      {"a IN (1)", "7 (\"1)\"): expected a 'text'"},
      {"'a' IN ('a')", "1 (\"'a' IN ('a')\"): IN needs a property"},
      {"1 CONTAINS '1'", R"(1 ("1 CONTAINS '1'"): only text can be searched)"},
      {"a = -'x'", R"(6 ("'x'"): a sign needs a number)"},
      {"a AND 5", R"(7 ("5"): this is neither true nor false)"},
      {"a = 18446744073709551616", R"(5 ("18446744073709551616"): this integer needs more)"},
      {"a = 1e999", R"(5 ("1e999"): this number is out of a double's range)"}};
  for (const auto& [expression, reason] : refusals) {
    EXPECT_TRUE(
        fails(sql92(expression), Cause::invalid_filter, std::string("at character ") + reason))
        << expression;
  }
}

TEST(Sql92, NestingStopsAtTheLimit) {
  EXPECT_TRUE(must(sql92(repeated("(", 128) + "flag" + repeated(")", 128))).matches(order));
  EXPECT_TRUE(must(sql92(repeated("NOT ", 128) + "flag")).matches(order));
  EXPECT_TRUE(must(sql92("flag" + repeated(" = TRUE", 128))).matches(order));
  for (const int depth : {129, 100'000}) {
    for (const std::string& deep :
         {repeated("(", depth) + "a" + repeated(")", depth), repeated("NOT ", depth) + "a",
          repeated("- ", depth) + "a = 1", "a" + repeated(" = TRUE", depth),
          "a" + repeated(" IS NULL", depth)}) {
      EXPECT_TRUE(fails(sql92(deep), Cause::invalid_filter, "nests more than 128 deep"));
    }
  }
}

TEST(Sql92, ChainsAndListsMayHaveAnyLength) {
  constexpr int length = 100'000;
  EXPECT_TRUE(must(sql92(repeated("(one = 2) OR ", length) + "flag")).matches(order));
  EXPECT_TRUE(must(sql92(repeated("flag AND ", length) + "flag")).matches(order));
  EXPECT_FALSE(must(sql92(repeated("flag AND ", length) + "gone")).matches(order));

  std::string list = "'0'";
  for (int id = 1; id < length; ++id) list += ", '" + std::to_string(id) + "'";
  const CompiledFilter filter = must(sql92("id IN (" + list + ")"));
  for (const char* listed : {"0", "777", "99999"}) EXPECT_TRUE(filter.matches({{"id", listed}}));
  EXPECT_FALSE(filter.matches({{"id", "100000"}}));
}

}  // namespace
}  // namespace keel::test
