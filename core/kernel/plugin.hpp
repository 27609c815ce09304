#pragma once

#include <keel/allocator.h>
#include <keel/filter.h>
#include <keel/plugin.h>

#include <filesystem>
#include <keel/result.hpp>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <keel/authenticator.h>
#include <keel/interceptor.h>
#include <variant>
#include "kernel/plugin_id.hpp"
#include "kernel/shared_library.hpp"

namespace keel::kernel {

/// The one key of a plugin's table that belongs to the kernel: the path of its library.
inline constexpr std::string_view library_key = "library";

/// A loaded library whose descriptor has been checked. The library stays mapped after this is gone.
class Plugin {
 public:
  /// The error is a sentence about the file; the caller says why it was wanted.
  static Result<std::unique_ptr<Plugin>> load(const std::filesystem::path& library,
                                              Mapping mapping = Mapping::file);

  /// Also checks that the library holds the plugin that was asked for. One with a C table is
  /// loaded from a copy, so that its file can be replaced.
  static Result<std::unique_ptr<Plugin>> load(const std::filesystem::path& library,
                                              const PluginId& expected);

  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;

  const PluginId& id() const { return id_; }
  const std::filesystem::path& library() const { return library_; }
  std::span<const keel_setting> settings() const { return settings_; }

  /// A copy in this SDK's layout, with zero in every field that the plugin's tables are too short
  /// to have. So no other code looks at `struct_size`.
  const keel_plugin& descriptor() const { return descriptor_; }

  /// The type must be that of the plugin's kind.
  template <typename Table>
  const Table& table() const {
    return *static_cast<const Table*>(descriptor_.table);
  }

 private:
  Plugin(PluginId id, std::filesystem::path library, const keel_plugin& descriptor);

  Status adopt_settings();
  Status adopt_table();
  template <typename Table>
  Status adopt_c_table(const char* name, auto Table::* main_entry);

  PluginId id_;
  std::filesystem::path library_;
  keel_plugin descriptor_;
  std::vector<keel_setting> settings_;
  std::variant<keel_filter, keel_allocator, keel_interceptor, keel_authenticator> c_table_;
};

}  // namespace keel::kernel
