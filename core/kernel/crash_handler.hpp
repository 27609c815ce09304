// Names the plugin call in which the process crashes.
#pragma once

#include <keel/plugin.h>

namespace keel::kernel {

/// Is told of a crash in a plugin. It runs inside a signal handler.
using CrashListener = void (*)(const keel_plugin& plugin) noexcept;

/// [inside a signal handler] True if the read of a mapped file that failed at `address` can go on.
using BusErrorAbsorber = bool (*)(void* address) noexcept;

/// Handles SIGSEGV, SIGBUS, SIGABRT, SIGFPE and SIGILL. If the thread is in a PluginCallScope, the
/// handler calls `listener` and writes the last line of standard error. The process then dies of
/// the signal, as it would have anyway.
///
/// A SIGBUS from a mapped file is first offered to `absorber`.
///
/// Signal handlers belong to the program, so a library must not call this. Call it once, before
/// any plugin is called.
void install_crash_handler(CrashListener listener, BusErrorAbsorber absorber);

}  // namespace keel::kernel
