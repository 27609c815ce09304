#include "check/storage_rig.hpp"

#include <fmt/core.h>
#include <sys/uio.h>
#include <unistd.h>

#include <fstream>
#include <iterator>

#include "kernel/plugin_path.hpp"

namespace keel::check {
namespace {

bool damage_in_memory(const Record& record) {
  // Unlike a plain write, this fails if the payload is mapped read-only.
  char flipped = static_cast<char>(record.payload.front() ^ 1);
  const iovec from{&flipped, 1};
  const iovec to{const_cast<char*>(record.payload.data()), 1};
  return process_vm_writev(getpid(), &from, 1, &to, 1, 0) == 1;
}

bool damage_in_files(const Record& record, const std::filesystem::path& folder) {
  bool is_damaged = false;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{folder}) {
    if (!entry.is_regular_file()) continue;
    std::fstream file{entry.path(), std::ios::in | std::ios::out | std::ios::binary};
    const std::size_t at = std::string{std::istreambuf_iterator{file}, {}}.find(record.payload);
    if (at == std::string::npos) continue;
    file.seekp(static_cast<std::streamoff>(at)).put(static_cast<char>(record.payload.front() ^ 1));
    is_damaged = true;
  }
  return is_damaged;
}

/// A storage that wraps another is checked around the memory storage.
Result<std::unique_ptr<Storage>> open_memory(bool is_small) {
  static PluginUnderTest memory = [] {
    const auto id = conformance::value_of(kernel::PluginId::parse("storage.memory"));
    const auto library = conformance::value_of(
        kernel::PluginPath::within(kernel::installation_prefix().parent_path()).find(id));
    return PluginUnderTest{conformance::value_of(kernel::Plugin::load(library)), {}};
  }();
  return AnyStorageRig{memory, {}, is_small}.open();
}

}  // namespace

AnyStorageRig::AnyStorageRig(PluginUnderTest& subject, const std::filesystem::path& scratch,
                             bool is_small)
    : subject_(subject), is_small_(is_small) {
  static int folders = 0;
  if (!persistent()) return;
  folder_ = scratch / std::to_string(++folders);
  std::filesystem::create_directory(folder_);
}

AnyStorageRig::~AnyStorageRig() {
  std::error_code ignored;
  if (persistent()) std::filesystem::remove_all(folder_, ignored);
}

Result<std::unique_ptr<Storage>> AnyStorageRig::open() {
  std::vector<std::string> settings;
  if (persistent()) settings.push_back("path=" + folder_.string());
  for (const auto& [name, bytes] :
       {std::pair{"retention_size", retention_bytes}, {"segment_size", retention_bytes / 8}}) {
    if (is_small_ && subject_.setting(name) != nullptr)
      settings.push_back(fmt::format("{}={}", name, bytes));
  }
  const Result<Host> host = subject_.host(settings);
  if (!host) return host.error();
  const auto& factory = subject_.plugin().table<Factory<Storage>>();
  if (factory.wrap == nullptr) return factory.create(*host);
  auto inner = open_memory(is_small_);
  return inner ? factory.wrap(*host, std::move(*inner)) : inner.error();
}

bool AnyStorageRig::damage(const Record& record) {
  return persistent() ? damage_in_files(record, folder_) : damage_in_memory(record);
}

}  // namespace keel::check
