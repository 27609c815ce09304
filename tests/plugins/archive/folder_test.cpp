// What [archive.folder] does beyond the conformance suite, which tests/authoring runs.

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "plugins/archive/fixture.hpp"

namespace keel::test {
namespace {

namespace fs = std::filesystem;

class FolderArchive : public ::testing::Test {
 protected:
  fs::path leave_partial_file(const std::string& name, std::chrono::minutes age) const {
    fs::path file = root / ".partial" / name;
    write_file(file, "half");
    fs::last_write_time(file, fs::file_time_type::clock::now() - age);
    return file;
  }

  TempDir folder;
  fs::path root = folder.path() / "cold" / "archive";
  PluginRig rig;
  std::unique_ptr<Archive> archive =
      must(rig.create<Archive>("archive.folder", fmt::format("path = '{}/'", root.string())));
};

TEST_F(FolderArchive, MakesItsFolderOnlyForTheFirstObject) {
  EXPECT_THAT(names_in(*archive), IsEmpty());
  EXPECT_TRUE(fails(archive->read("a/b", 0, 1), Cause::not_found, "archive/a/b"));
  EXPECT_TRUE(fs::is_empty(folder.path()));

  must(archive->put("a/b", "bytes"));

  EXPECT_EQ(read_file(root / "a/b"), "bytes");
  EXPECT_EQ(fs::status(root / "a/b").permissions() & fs::perms::others_all, fs::perms::none);
  EXPECT_EQ(archive->traits().location, root);
  EXPECT_TRUE(archive->traits().is_folder);
}

TEST_F(FolderArchive, LetsNoNameLeaveTheFolder) {
  must(archive->put("a/b", "bytes"));
  const fs::path outside = root.parent_path() / "outside";
  write_file(outside, "mine");
  for (const std::string& name : std::vector<std::string>{
           "../outside", "a/../../outside", outside, "", "a/", "a//b", "A", ".partial/x",
           std::string{"a/b\0c", 5}, std::string(max_object_name_bytes + 1, 'x')}) {
    SCOPED_TRACE(name);
    EXPECT_TRUE(fails(archive->put(name, "theirs"), Cause::invalid_argument));
    EXPECT_TRUE(fails(archive->read(name, 0, 1), Cause::invalid_argument));
    EXPECT_TRUE(fails(archive->remove(name), Cause::invalid_argument));
  }
  EXPECT_THAT(names_in(*archive, "../"), IsEmpty());
  EXPECT_EQ(read_file(outside), "mine");
}

TEST_F(FolderArchive, RemovesWhatACrashedWriterLeftButNotALiveWritersFile) {
  must(archive->put("first", ""));
  const fs::path crashed = leave_partial_file("crashed", std::chrono::minutes{2});
  const fs::path slow = leave_partial_file("slow", std::chrono::minutes{600});
  const fs::path just_made = leave_partial_file("just-made", std::chrono::minutes{0});
  const int writer = open(slow.c_str(), O_WRONLY | O_CLOEXEC);
  ASSERT_EQ(flock(writer, LOCK_EX), 0);

  must(archive->put("second", ""));
  EXPECT_FALSE(fs::exists(crashed));
  EXPECT_TRUE(fs::exists(slow));

  close(writer);
  EXPECT_THAT(names_in(*archive), ElementsAre("first", "second"));
  EXPECT_FALSE(fs::exists(slow));
  EXPECT_TRUE(fs::exists(just_made));
}

TEST_F(FolderArchive, LeavesNothingOfAPutThatFailsHalfWay) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{1'000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const Status stored = archive->put("a/b", std::string(2'000, 'x'));
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);

  EXPECT_TRUE(fails(stored, Cause::io, "archive/a/b: File too large"));
  EXPECT_THAT(names_in(*archive), IsEmpty());
  EXPECT_TRUE(fs::is_empty(root / ".partial"));
}

TEST_F(FolderArchive, ListsNoOtherFileAndEntersNoOtherFolder) {
  must(archive->put("a/1", ""));
  write_file(root / "a" / ".nfs0001", "");
  fs::create_directory(root / "lost+found");
  EXPECT_THAT(names_in(*archive), ElementsAre("a/1"));

  fs::create_symlink("loop", root / "loop");
  EXPECT_THAT(names_in(*archive, "a"), ElementsAre("a/1"));
  EXPECT_TRUE(fails(try_list(*archive), Cause::io, "loop"));
}

TEST_F(FolderArchive, DoesNotTakeAnUnusablePathForAnEmptyArchive) {
  write_file(root.parent_path(), "a file");
  const std::string_view fix = "Check path under [archive.folder]";
  EXPECT_TRUE(fails(archive->put("a", ""), Cause::io, fix));
  EXPECT_TRUE(fails(archive->read("a", 0, 1), Cause::io, fix));
  EXPECT_TRUE(fails(archive->remove("a"), Cause::io, fix));
  EXPECT_TRUE(fails(try_list(*archive), Cause::io, fix));
  EXPECT_TRUE(
      fails(rig.create<Archive>("archive.folder", "path = ''"), Cause::invalid_argument, "empty"));
}

TEST_F(FolderArchive, AllocatesNothingForARangeThatNoObjectHas) {
  must(archive->put("a", "bytes"));
  EXPECT_TRUE(fails(archive->read("a", 0, SIZE_MAX), Cause::damaged));
  EXPECT_TRUE(fails(archive->read("a", UINT64_MAX, 2), Cause::damaged));
}

}  // namespace
}  // namespace keel::test
