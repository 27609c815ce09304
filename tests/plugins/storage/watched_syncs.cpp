#include "plugins/storage/watched_syncs.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace keel::test {
namespace {

thread_local std::function<bool()> before_sync;
thread_local int sync_error = 0;

}  // namespace

SyncWatch::SyncWatch(int error, std::function<bool()> hook) {
  sync_error = error;
  before_sync = std::move(hook);
}

SyncWatch::~SyncWatch() { before_sync = {}; }

bool passes_sync_watch() {
  std::function<bool()> hook = std::exchange(before_sync, {});
  const bool passes = !hook || hook();
  before_sync = std::move(hook);
  if (!passes) errno = sync_error;
  return passes;
}

}  // namespace keel::test

// The plugin finds these before the C library's.
extern "C" [[gnu::visibility("default")]] int fsync(int fd) {
  return keel::test::passes_sync_watch() ? static_cast<int>(::syscall(SYS_fsync, fd)) : -1;
}
extern "C" [[gnu::visibility("default")]] int fdatasync(int fildes) {
  return keel::test::passes_sync_watch() ? static_cast<int>(::syscall(SYS_fdatasync, fildes)) : -1;
}
