// Helps a C++ plugin to fill in its descriptor. Each kind's header has a function built on this.
#pragma once

#include <keel/plugin.h>

#include <exception>
#include <keel/host.hpp>
#include <keel/properties.hpp>
#include <keel/result.hpp>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

/// Names the standard library's binary interface. Both sides of a C++ table must agree on it.
#if defined(_LIBCPP_VERSION)
#define KEEL_CXX_ABI "libc++"
#elif defined(_GLIBCXX_DEBUG)
#define KEEL_CXX_ABI "libstdc++ debug mode"
#elif _GLIBCXX_USE_CXX11_ABI
#define KEEL_CXX_ABI "libstdc++"
#else
#define KEEL_CXX_ABI "libstdc++ before C++11"
#endif

/// Or the dynamic linker would give a reloaded library the statics of the one before it.
#define KEEL_HIDDEN __attribute__((visibility("hidden")))

namespace keel {

/// See keel_plugin. Everything here must be static.
struct About {
  const char* name;
  const char* version;
  const char* summary;
  const char* aliases = nullptr;
  std::span<const keel_setting> settings = {};
};

/// The table of a transport, storage or replication plugin.
template <typename Interface>
struct Factory {
  Result<std::unique_ptr<Interface>> (*create)(Host host);
};

namespace detail {

inline keel_plugin describe(keel_plugin_kind kind, const About& about, const void* table,
                            const char* cxx_abi) {
  return {.struct_size = sizeof(keel_plugin),
          .sdk_major = KEEL_SDK_MAJOR,
          .sdk_minor = KEEL_SDK_MINOR,
          .kind = kind,
          .name = about.name,
          .version = about.version,
          .summary = about.summary,
          .aliases = about.aliases,
          .settings = about.settings.data(),
          .setting_count = static_cast<std::uint32_t>(about.settings.size()),
          .setting_size = sizeof(keel_setting),
          .cxx_abi = cxx_abi,
          .table = table};
}

template <typename Interface, auto create>
KEEL_HIDDEN const keel_plugin* describe_factory(keel_plugin_kind kind, const About& about) {
  static const Factory<Interface> factory{create};
  static const keel_plugin plugin = describe(kind, about, &factory, KEEL_CXX_ABI);
  return &plugin;
}

template <typename T>
concept declares_bounded_cost = T::has_bounded_cost;

/// Of a keel_message or a keel_send.
std::vector<Property> list_properties(const auto& message) {
  std::vector<Property> all;
  keel_bytes name{};
  keel_bytes value{};
  for (std::size_t cursor = 0; message.next_property(message.self, &cursor, &name, &value) != 0;) {
    all.push_back({to_view(name), to_view(value)});
  }
  return all;
}

inline void report(std::string_view reason, keel_error* error) {
  error->text[reason.copy(error->text, sizeof(error->text) - 1)] = '\0';
}

/// Runs `work`, which returns a Result<T>, at the edge of a C table. Failure becomes a zero T.
template <typename T, typename Work>
T at_the_edge(keel_error* error, const Work& work) noexcept {
  try {
    Result<T> result = work();
    if (result) return *result;
    report(result.error().message, error);
  } catch (const std::exception& exception) {
    report(exception.what(), error);
  } catch (...) {
    report("it threw something that is not a std::exception", error);
  }
  return T{};
}

template <typename T>
Result<void*> to_heap(Result<T> created) {
  if (!created) return created.error();
  return static_cast<void*>(new T(std::move(*created)));
}

}  // namespace detail
}  // namespace keel
