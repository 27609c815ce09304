#include "check/storage_rig.hpp"

#include <fmt/core.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <map>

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

const Factory<Storage>& factory_of(const PluginUnderTest& storage) {
  return storage.plugin().table<Factory<Storage>>();
}

/// Finds it as a broker would, and keeps it loaded.
PluginUnderTest& load_storage(const std::string& name) {
  static std::map<std::string, PluginUnderTest> loaded;
  if (const auto found = loaded.find(name); found != loaded.end()) return found->second;
  const auto id = conformance::value_of(kernel::PluginId::parse("storage." + name));
  const auto library = conformance::value_of(
      kernel::PluginPath::within(kernel::installation_prefix().parent_path()).find(id));
  return loaded
      .try_emplace(name, conformance::value_of(kernel::Plugin::load(library, id)),
                   std::vector<std::string>{})
      .first->second;
}

std::vector<PluginUnderTest*> chain_under(PluginUnderTest& subject) {
  std::vector<PluginUnderTest*> chain{&subject};
  while (factory_of(*chain.front()).wrap != nullptr) {
    const std::optional<std::string_view> name =
        conformance::value_of(chain.front()->host()).find_text("wraps");
    // A storage that can also keep the data itself does so when it names no other.
    if (!name) break;
    const auto has_name = [&](const PluginUnderTest* one) {
      return one->plugin().id().name() == *name;
    };
    if (std::ranges::any_of(chain, has_name)) {
      throw std::runtime_error(fmt::format(
          "storage.{} wraps itself in the end. Name a storage that keeps data, as with --set "
          "wraps=memory.",
          *name));
    }
    chain.insert(chain.begin(), &load_storage(std::string{*name}));
  }
  return chain;
}

}  // namespace

AnyStorageRig::AnyStorageRig(PluginUnderTest& subject, const std::filesystem::path& scratch,
                             bool is_small)
    : chain_(chain_under(subject)), is_small_(is_small) {
  static int folders = 0;
  folder_ = scratch / std::to_string(++folders);
  for (std::size_t layer = 0; layer < chain_.size(); ++layer) {
    if (chain_[layer]->setting("path") != nullptr)
      std::filesystem::create_directories(folder_of(layer));
  }
}

AnyStorageRig::~AnyStorageRig() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

Result<Host> AnyStorageRig::host_for(std::size_t layer) {
  PluginUnderTest& storage = *chain_[layer];
  std::vector<std::string> settings;
  if (storage.setting("path") != nullptr) settings.push_back("path=" + folder_of(layer).string());
  for (const auto& [name, bytes] :
       {std::pair{"retention_size", retention_bytes}, {"segment_size", retention_bytes / 8}}) {
    if (is_small_ && storage.setting(name) != nullptr)
      settings.push_back(fmt::format("{}={}", name, bytes));
  }
  return storage.host(settings);
}

Result<std::unique_ptr<Storage>> AnyStorageRig::open() {
  std::unique_ptr<Storage> outermost;
  for (std::size_t layer = 0; layer < chain_.size(); ++layer) {
    const Result<Host> host = host_for(layer);
    if (!host) return host.error();
    const Factory<Storage>& factory = factory_of(*chain_[layer]);
    auto storage = layer == 0 ? factory.create(*host) : factory.wrap(*host, std::move(outermost));
    if (!storage) return storage.error();
    outermost = std::move(*storage);
    if (layer == 0) keeper_ = outermost.get();
  }
  return outermost;
}

bool AnyStorageRig::damage(const Record& record) {
  bool is_damaged = false;
  // A wrapper may have changed the payload, so the stored one is read from under it.
  const Status read = keeper_->read_at(record.position, [&](const Record& stored) {
    is_damaged = persistent() ? damage_in_files(stored, folder_of(0)) : damage_in_memory(stored);
  });
  return read && is_damaged;
}

}  // namespace keel::check
