// What every archive promises.

#include <chrono>
#include <future>
#include <keel/conformance/archive.hpp>
#include <map>

namespace keel::conformance {
namespace {

using Listing = std::multimap<std::string, std::uint64_t>;

std::string random_bytes(std::size_t size, unsigned seed = 1) {
  std::minstd_rand random{seed};
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
  return bytes;
}

Listing listing_of(Archive& archive, const std::string& prefix) {
  Listing found;
  require(archive.list(
      prefix, [&](const ListedObject& object) { found.emplace(object.name, object.size); }));
  return found;
}

bool fails_with(const Result<std::string>& read, Cause cause) {
  return !read && read.error().cause == cause;
}

TEST_P(ArchiveConformance, SaysWhereItIs) {
  if (archive->traits().location.empty()) FAIL() << "its traits have no location";
}

TEST_P(ArchiveConformance, ReadsEachRangeOfAnObject) {
  const std::string bytes = random_bytes(3'000'001);
  require(archive->put(base + "object", bytes));
  const std::vector<std::pair<std::size_t, std::size_t>> ranges{
      {0, bytes.size()}, {0, 1}, {4'096, 4'096}, {1, 2'500'000}, {bytes.size() - 1, 1}};
  for (const auto& [offset, size] : ranges) {
    if (value_of(archive->read(base + "object", offset, size)) != bytes.substr(offset, size))
      FAIL() << "it gives other bytes for " << size << " at offset " << offset;
  }
}

TEST_P(ArchiveConformance, CallsAnObjectDamagedIfItIsShorterThanTheRange) {
  require(archive->put(base + "object", "0123456789"));
  for (const auto& [offset, size] : {std::pair{0, 11}, {9, 2}, {10, 1}, {5'000, 10}}) {
    if (!fails_with(archive->read(base + "object", offset, size), Cause::damaged))
      FAIL() << "reading " << size << " at offset " << offset << " of 10 does not give damaged";
  }
}

// The broker's markers are empty.
TEST_P(ArchiveConformance, KeepsAnEmptyObject) {
  require(archive->put(base + "marker", ""));
  if (listing_of(*archive, base + "marker") != Listing{{base + "marker", 0}})
    FAIL() << "it is not listed, with a size of 0";
  if (!fails_with(archive->read(base + "marker", 0, 1), Cause::damaged))
    FAIL() << "reading a byte of it does not give damaged";
}

TEST_P(ArchiveConformance, DoesNotFindWhatWasNeverPut) {
  require(archive->put(base + "a/object", "bytes"));
  for (const char* name : {"other", "a", "a/obj", "a/object-2", "a/object/more", "b/object"}) {
    if (!fails_with(archive->read(base + name, 0, 1), Cause::not_found))
      FAIL() << "beside a/object, reading " << name << " does not give not_found";
  }
}

TEST_P(ArchiveConformance, ListsEachObjectUnderAPrefixOnce) {
  Listing all;
  for (const std::string name : {"a/1", "a/10", "a/2", "a/b/c/1", "a-1", "ab/1", "b"}) {
    require(archive->put(base + name, name));
    all.emplace(base + name, name.size());
  }
  for (const char* end : {"", "a", "a/", "a/1", "a/b", "a/b/c/1", "b/", "c", "c/d/"}) {
    const std::string prefix = base + end;
    Listing expected = all;
    std::erase_if(expected, [&](const auto& one) { return !one.first.starts_with(prefix); });
    if (listing_of(*archive, prefix) != expected)
      FAIL() << "the names or sizes are wrong for the prefix " << prefix;
  }
}

TEST_P(ArchiveConformance, RemovesOnlyTheNamedObject) {
  for (const char* name : {"a/1", "a/10"}) require(archive->put(base + name, "bytes"));
  for (const char* name : {"a/1", "a/1", "never/put"}) require(archive->remove(base + name));
  if (!fails_with(archive->read(base + "a/1", 0, 1), Cause::not_found))
    FAIL() << "reading a removed object does not give not_found";
  if (listing_of(*archive, base) != Listing{{base + "a/10", 5}})
    FAIL() << "after removing a/1, the list is not just a/10";
}

// The broker does so when it cannot tell whether a put succeeded.
TEST_P(ArchiveConformance, TakesTheSameObjectAgain) {
  for (int time = 0; time < 2; ++time) require(archive->put(base + "object", "bytes"));
  if (listing_of(*archive, base) != Listing{{base + "object", 5}})
    FAIL() << "it is not listed once, with its size";
}

TEST_P(ArchiveConformance, TakesTheLongestName) {
  const std::string name = base + std::string(max_object_name_bytes - base.size(), 'x');
  require(archive->put(name, "bytes"));
  if (value_of(archive->read(name, 0, 5)) != "bytes") FAIL() << "it gives other bytes";
  if (listing_of(*archive, base) != Listing{{name, 5}}) FAIL() << "it is not listed";
}

// A replica, or the same broker after a restart, is another instance.
TEST_P(ArchiveConformance, SharesItsObjectsWithAnotherInstance) {
  const std::unique_ptr<Archive> other = value_of(GetParam()());
  if (other->read(base + "object", 0, 5)) FAIL() << "it reads what was never put";
  require(archive->put(base + "object", "bytes"));
  if (listing_of(*other, base).size() != 1) FAIL() << "a second instance does not list the object";
  if (value_of(other->read(base + "object", 0, 5)) != "bytes") FAIL() << "it gives other bytes";
  require(other->remove(base + "object"));
  if (!listing_of(*archive, base).empty()) FAIL() << "it lists what a second instance has removed";
}

TEST_P(ArchiveConformance, NeverShowsAPartOfAnObject) {
  const std::string bytes(std::size_t{16} << 20, 'x');
  const std::string name = base + "object";
  auto put = std::async(std::launch::async, [&] { return archive->put(name, bytes); });
  do {
    for (const auto& [listed, size] : listing_of(*archive, base)) {
      if (listed != name || size != bytes.size())
        FAIL() << "during a put, it lists " << listed << " with " << size << " bytes";
    }
    if (fails_with(archive->read(name, bytes.size() - 1, 1), Cause::damaged))
      FAIL() << "during a put, a read finds the object too short";
  } while (put.wait_for(std::chrono::microseconds{200}) != std::future_status::ready);
  require(put.get());
}

TEST_P(ArchiveConformance, ServesManyThreadsAtOnce) {
  const auto work = [&](unsigned thread) {
    for (unsigned round = 0; round < 4; ++round) {
      const std::string name = base + std::to_string(round) + "/" + std::to_string(thread);
      const std::string bytes = random_bytes(20'000, 1 + 4 * thread + round);
      require(archive->put(name, bytes));
      if (!listing_of(*archive, base).contains(name)) return name + " is not listed after its put";
      if (value_of(archive->read(name, 0, bytes.size())) != bytes) return name + " has other bytes";
      require(archive->remove(name));
    }
    return std::string{};
  };
  std::vector<std::future<std::string>> flaws;
  for (unsigned thread = 0; thread < 8; ++thread)
    flaws.push_back(std::async(std::launch::async, work, thread));
  for (std::future<std::string>& pending : flaws) {
    if (const std::string flaw = pending.get(); !flaw.empty()) FAIL() << flaw;
  }
}

// The broker would report an object as lost, only because the node is stopping.
TEST_P(ArchiveConformance, DeniesNoObjectAfterAnInterrupt) {
  require(archive->put(base + "object", "bytes"));
  const std::unique_ptr<Archive> stopping = value_of(GetParam()());
  stopping->interrupt();
  const Result<std::string> read = stopping->read(base + "object", 0, 5);
  if (fails_with(read, Cause::not_found) || fails_with(read, Cause::damaged))
    FAIL() << "a read fails as if the object were lost: " << read.error().message;
  bool is_listed = false;
  if (stopping->list(base, [&](const ListedObject&) { is_listed = true; }) && !is_listed)
    FAIL() << "a list succeeds, and leaves the object out";
}

}  // namespace
}  // namespace keel::conformance
