// The plugins that `keel_add_broker` has put into this executable, each as an ELF section.
#pragma once

#include <filesystem>
#include <keel/result.hpp>
#include <map>
#include <string>

namespace keel::kernel {

/// By their titles, such as "storage.memory". Each path names a file in memory.
using BundledPlugins = std::map<std::string, std::filesystem::path>;

/// The first call loads them all.
const Result<BundledPlugins>& bundled_plugins();

}  // namespace keel::kernel
