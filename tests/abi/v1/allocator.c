/* Uses every entry and field that version 1 offers an allocator. Of the topic "orders", the last
 * member of the group "billing" gets the odd queues of "broker-a"; the first gets all others. */
#include <keel/allocator.h>
#include <string.h>

static int is(keel_bytes bytes, const char* text) {
  return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

static void* create(const keel_host* host, keel_error* error) { return (void*)host; }

static int allocate(void* self, const keel_allocation* given, uint32_t* owners, keel_error* error) {
  const size_t last = given->member_count - 1;
  const int is_meant =
      is(given->group, "billing") && is(given->topic, "orders") && given->members[last].size > 0;
  for (size_t q = 0; q < given->queue_count; ++q) {
    const int is_odd = is(given->queues[q].broker, "broker-a") && given->queues[q].id % 2 == 1;
    owners[q] = is_meant && is_odd ? (uint32_t)last : 0;
  }
  return 1;
}

static void destroy(void* self) {}

static const keel_allocator table = {sizeof(keel_allocator), create, allocate, destroy};

static const keel_plugin plugin = {sizeof(keel_plugin),
                                   KEEL_SDK_MAJOR,
                                   KEEL_SDK_MINOR,
                                   KEEL_PLUGIN_ALLOCATOR,
                                   "v1",
                                   "1",
                                   "Frozen.",
                                   "ODD",
                                   NULL,
                                   0,
                                   0,
                                   NULL,
                                   &table};

const keel_plugin* keel_plugin_entry(void) { return &plugin; }
