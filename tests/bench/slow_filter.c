/* A third-party filter for the `isolation` workload. It computes for 5 ms and then delivers the
 * message. With the expression "forever" it never returns. */
#include <keel/filter.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void* create(const keel_host* host, keel_bytes expression, keel_error* error) {
  int* hangs = malloc(sizeof(int));
  if (hangs != NULL) *hangs = expression.size == 7 && memcmp(expression.data, "forever", 7) == 0;
  return hangs;
}

static keel_verdict match(void* self, const keel_message* message, keel_error* error) {
  while (*(const int*)self) pause();
  for (const double end = now_ms() + 5; now_ms() < end;) {
  }
  return KEEL_VERDICT_DELIVER;
}

const keel_plugin* keel_plugin_entry(void) {
  static const keel_filter table = {sizeof(keel_filter), create, match, free, NULL};
  static const keel_plugin plugin = {.struct_size = sizeof(keel_plugin),
                                     .sdk_major = KEEL_SDK_MAJOR,
                                     .sdk_minor = KEEL_SDK_MINOR,
                                     .kind = KEEL_PLUGIN_FILTER,
                                     .name = "slow",
                                     .version = "1",
                                     .summary = "Takes 5 ms a message.",
                                     .setting_size = sizeof(keel_setting),
                                     .table = &table};
  return &plugin;
}
