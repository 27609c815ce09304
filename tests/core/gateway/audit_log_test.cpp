// The limits on the audit log's lines.

#include "access/audit_log.hpp"

#include <gmock/gmock.h>

#include "support/plugin_rig.hpp"

namespace keel::test {
namespace {

struct AuditLimits : testing::Test {
  AuditLimits() {
    log.open(rig.host(std::span<const keel_setting>{}), [this](access::AuditFields fields) {
      auto& line = lines.emplace_back();
      for (const auto& [name, value] : fields) line.emplace(name, value);
    });
  }

  void refuse(const std::string& address) {
    log.record({"shop", address, "log in", {}}, Error{Cause::forbidden, "no"});
  }

  PluginRig rig;
  access::AuditLog log;
  std::vector<std::map<std::string, std::string>> lines;
};

TEST_F(AuditLimits, WhatIsLeftOutIsCountedAtOnceAndReportedInTheNextPeriod) {
  for (int i = 0; i < 500; ++i) refuse(std::to_string(i));
  EXPECT_EQ(lines.size(), 200U);
  EXPECT_EQ(rig.counter("lines_left_out"), 300U);

  rig.advance(10'000);
  refuse("late");
  ASSERT_EQ(lines.size(), 202U);
  EXPECT_EQ(lines[200]["count"], "300");
  EXPECT_EQ(lines[201]["address"], "late");
}

TEST_F(AuditLimits, AChangeThatIsInForceIsNeverLeftOut) {
  for (int i = 0; i < 300; ++i) {
    log.record({"ops", "a", "delete topic", "t"}, {});
    log.record({"ops", "a", "delete topic", "t"}, Error{Cause::unconfirmed, "too few"});
  }
  ASSERT_EQ(lines.size(), 600U);
  EXPECT_EQ(lines.back()["outcome"], "unconfirmed");
}

TEST_F(AuditLimits, ALongSubjectIsCut) {
  log.record({"ops", "a", "delete topic", std::string(100'000, 'x')}, {});
  EXPECT_EQ(lines.at(0)["subject"].size(), 1'024U);
}

}  // namespace
}  // namespace keel::test
