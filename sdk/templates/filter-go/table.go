package main

// The tables are in C, because Keel keeps pointers to them. A file with //export may not define
// them, so they have this file to themselves.

/*
#include <keel/filter.h>

// keel.go defines these three.
uintptr_t createFilter(keel_bytes expression, keel_error* error);
keel_verdict matchMessage(uintptr_t handle, keel_message* message, keel_error* error);
void destroyFilter(uintptr_t handle);

static void* create(const keel_host* host, keel_bytes expression, keel_error* error) {
  return (void*)createFilter(expression, error);
}

static keel_verdict match(void* self, const keel_message* message, keel_error* error) {
  return matchMessage((uintptr_t)self, (keel_message*)message, error);
}

static void destroy(void* self) { destroyFilter((uintptr_t)self); }

static const keel_filter table = {
    .struct_size = sizeof(keel_filter), .create = create, .match = match, .destroy = destroy};

static const keel_plugin plugin = {.struct_size = sizeof(keel_plugin),
                                   .sdk_major = KEEL_SDK_MAJOR,
                                   .sdk_minor = KEEL_SDK_MINOR,
                                   .kind = KEEL_PLUGIN_FILTER,
                                   .name = "my_plugin",
                                   .version = "0.1",
                                   .summary = "Matches one property.",
                                   .table = &table};

const keel_plugin* keel_plugin_entry(void) { return &plugin; }
*/
import "C"
