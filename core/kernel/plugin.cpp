#include "kernel/plugin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <keel/plugin.hpp>
#include <string>
#include <utility>

#include "kernel/settings.hpp"

namespace keel::kernel {
namespace {

// Where each structure ended in SDK 1.0. These stay as they are when the structures grow.
constexpr std::size_t least_descriptor_size = offsetof(keel_plugin, table) + sizeof(void*);
constexpr std::size_t least_setting_size = offsetof(keel_setting, max) + sizeof(std::int64_t);

Error flaw(std::string sentence) { return {Cause::invalid_argument, std::move(sentence)}; }

Error faulty(const std::filesystem::path& library, std::string_view sentence) {
  return flaw(fmt::format("{} is faulty: {} Correct the plugin's source and rebuild it.",
                          library.string(), sentence));
}

template <typename Struct>
Struct zero_extended(const void* source, std::size_t size) {
  Struct copy{};
  std::memcpy(&copy, source, std::min(size, sizeof(Struct)));
  return copy;
}

template <typename Table>
Table copy_table(const void* source) {
  auto table = zero_extended<Table>(source, *static_cast<const std::uint32_t*>(source));
  table.struct_size = sizeof(Table);
  return table;
}

/// The setting that Keel adds to each plugin of a kind.
std::optional<keel_setting> setting_of_kind(keel_plugin_kind kind) {
  if (kind == KEEL_PLUGIN_INTERCEPTOR) {
    return keel_setting{
        "topics", KEEL_SETTING_LIST, nullptr,
        "The topics whose sends the interceptor sees. * stands for any text, and an entry that "
        "starts with ! is an exception. If unset, it sees all topics."};
  }
  if (kind != KEEL_PLUGIN_AUTHENTICATOR) return std::nullopt;
  return keel_setting{"cache_time", KEEL_SETTING_DURATION,
                      R"("30s")",   "How long Keel caches the authenticator's answer about a user.",
                      nullptr,      1'000,
                      86'400'000};
}

struct Required {
  const char* name;
  bool present;
};

Status require(std::string_view owner, std::initializer_list<Required> fields) {
  for (const auto& [name, present] : fields) {
    if (!present) return flaw(fmt::format("its {} lacks \"{}\".", owner, name));
  }
  return {};
}

Status check_sdk_version(const std::filesystem::path& library, const keel_plugin& plugin) {
  const auto age = std::pair<int, int>{plugin.sdk_major, plugin.sdk_minor} <=>
                   std::pair{KEEL_SDK_MAJOR, KEEL_SDK_MINOR};
  // Only a C table says how large it is. A class may have been laid out anew.
  const bool may_be_older = has_c_table(plugin.kind) && plugin.sdk_major == KEEL_SDK_MAJOR;
  if (std::is_eq(age) || (std::is_lt(age) && may_be_older)) return {};
  return Error{
      Cause::unsupported,
      fmt::format("{0} needs plugin SDK {1}.{2}, but this Keel provides {3}.{4}. {5} the "
                  "plugin with SDK {3}.{4}.",
                  library.string(), plugin.sdk_major, plugin.sdk_minor, KEEL_SDK_MAJOR,
                  KEEL_SDK_MINOR, std::is_lt(age) ? "Rebuild" : "Upgrade Keel, or rebuild")};
}

Status check_cxx_abi(const std::filesystem::path& library, const keel_plugin& plugin) {
  if (has_c_table(plugin.kind)) return {};
  if (plugin.cxx_abi == nullptr) return faulty(library, "its descriptor lacks \"cxx_abi\".");
  if (std::string_view{plugin.cxx_abi} == KEEL_CXX_ABI) return {};
  return Error{Cause::unsupported,
               fmt::format("{0} was built with {1}, but this Keel with {2}. Rebuild it with {2}.",
                           library.string(), plugin.cxx_abi, KEEL_CXX_ABI)};
}

Result<keel_plugin> read_descriptor(const std::filesystem::path& library, Mapping mapping) {
  const auto given = open_shared_library(library, mapping);
  if (!given) return given.error();
  if (*given == nullptr) return faulty(library, "keel_plugin_entry returned NULL.");

  // The version comes first: another major version may have another layout after it.
  const auto plugin = zero_extended<keel_plugin>(*given, (*given)->struct_size);
  if (plugin.struct_size >= offsetof(keel_plugin, kind)) {
    if (const Status version = check_sdk_version(library, plugin); !version) return version.error();
  }
  if (plugin.struct_size < least_descriptor_size) {
    return faulty(library, fmt::format("its struct_size is {}, but a keel_plugin has {} bytes.",
                                       plugin.struct_size, sizeof(keel_plugin)));
  }
  const Status complete =
      require("descriptor", {{"name", plugin.name != nullptr},
                             {"version", plugin.version != nullptr},
                             {"summary", plugin.summary != nullptr},
                             {"settings", plugin.settings != nullptr || plugin.setting_count == 0},
                             {"table", plugin.table != nullptr}});
  if (!complete) return faulty(library, complete.error().message);
  return plugin;
}

}  // namespace

Result<std::unique_ptr<Plugin>> Plugin::load(const std::filesystem::path& library,
                                             Mapping mapping) {
  const auto descriptor = read_descriptor(library, mapping);
  if (!descriptor) return descriptor.error();
  auto id = PluginId::make(descriptor->kind, descriptor->name);
  if (!id) return faulty(library, id.error().message);
  if (const Status abi = check_cxx_abi(library, *descriptor); !abi) return abi.error();

  std::unique_ptr<Plugin> plugin{new Plugin{std::move(*id), library, *descriptor}};
  Status adopted = plugin->adopt_settings();
  if (adopted) adopted = plugin->adopt_table();
  if (!adopted) return faulty(library, adopted.error().message);
  return plugin;
}

Result<std::unique_ptr<Plugin>> Plugin::load(const std::filesystem::path& library,
                                             const PluginId& expected) {
  auto plugin = load(library, has_c_table(expected.kind()) ? Mapping::copy : Mapping::file);
  if (!plugin || (*plugin)->id() == expected) return plugin;
  return flaw(fmt::format("{0} holds {1}, not {2}. Name the table [{1}], or use another library.",
                          library.string(), (*plugin)->id().title(), expected.title()));
}

Plugin::Plugin(PluginId id, std::filesystem::path library, const keel_plugin& descriptor)
    : id_(std::move(id)), library_(std::move(library)), descriptor_(descriptor) {
  descriptor_.struct_size = sizeof(keel_plugin);
}

Status Plugin::adopt_settings() {
  const std::size_t stride = descriptor_.setting_size;
  if (descriptor_.setting_count != 0 && stride < least_setting_size) {
    return flaw(fmt::format("its setting_size is {}, but a keel_setting has {} bytes.", stride,
                            sizeof(keel_setting)));
  }
  const std::optional<keel_setting> added = setting_of_kind(descriptor_.kind);
  const auto* const first = reinterpret_cast<const std::byte*>(descriptor_.settings);
  for (std::size_t i = 0; i < descriptor_.setting_count; ++i) {
    const auto setting = zero_extended<keel_setting>(first + (i * stride), stride);
    const std::string_view name = setting.name == nullptr ? "" : setting.name;
    if (name == library_key || (added && name == added->name)) {
      return flaw(fmt::format("it declares the setting \"{}\", which is Keel's.", name));
    }
    settings_.push_back(setting);
  }
  if (added) settings_.push_back(*added);
  descriptor_.settings = settings_.data();
  descriptor_.setting_count = static_cast<std::uint32_t>(settings_.size());
  descriptor_.setting_size = sizeof(keel_setting);
  return check_declarations(settings_);
}

template <typename Table>
Status Plugin::adopt_c_table(const char* name, auto Table::* main_entry) {
  const Table& table = c_table_.emplace<Table>(copy_table<Table>(descriptor_.table));
  descriptor_.table = &table;
  return require("table", {{"create", table.create != nullptr},
                           {name, table.*main_entry != nullptr},
                           {"destroy", table.destroy != nullptr}});
}

Status Plugin::adopt_table() {
  switch (descriptor_.kind) {
    case KEEL_PLUGIN_FILTER:
      return adopt_c_table("match", &keel_filter::match);
    case KEEL_PLUGIN_ALLOCATOR:
      return adopt_c_table("allocate", &keel_allocator::allocate);
    case KEEL_PLUGIN_INTERCEPTOR:
      return adopt_c_table("intercept", &keel_interceptor::intercept);
    case KEEL_PLUGIN_AUTHENTICATOR:
      return adopt_c_table("find", &keel_authenticator::find);
    default:
      // Every Factory starts with `create`, whatever that makes.
      using AnyFunction = void (*)();
      const auto create = zero_extended<AnyFunction>(descriptor_.table, sizeof(AnyFunction));
      return require("table", {{"create", create != nullptr}});
  }
}

}  // namespace keel::kernel
