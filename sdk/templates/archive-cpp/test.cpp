#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <keel/testing/test_broker.hpp>
#include <thread>

TEST(Archive, KeepsATopicForLongerThanTheLog) {
  namespace fs = std::filesystem;
  std::string folder = testing::TempDir() + "archive-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const auto holds_messages = [&] {
    return std::ranges::any_of(fs::directory_iterator{folder}, [](const fs::directory_entry& file) {
      return !file.path().has_extension() && file.file_size() > 0;
    });
  };
  {
    keel::testing::TestBroker broker{{std::string{"archive.my_plugin.library="} + PLUGIN_LIBRARY,
                                      "archive.my_plugin.path=" + folder,
                                      "storage.memory.retention_size=1MiB", "topics.audit.queues=1",
                                      "topics.audit.retention=forever"}};
    for (int i = 0; i < 32; ++i) broker.send({.topic = "audit", .body = std::string(64'000, 'x')});
    for (int wait = 0; wait < 1'000 && !holds_messages(); ++wait) {
      broker.advance_clock(std::chrono::seconds{1});
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }

    EXPECT_TRUE(holds_messages());
    EXPECT_EQ(broker.read("audit").size(), 32U);
  }
  fs::remove_all(folder);
}
