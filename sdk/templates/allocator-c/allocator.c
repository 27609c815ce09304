/* [allocator.my_plugin] gives the queues to the members in turn, a few at a time. Bind a group to
 * it with allocator = "my_plugin" under [groups.NAME]. <keel/allocator.h> has the rules. */

#include <keel/allocator.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct RoundRobin {
  int64_t run;
} RoundRobin;

static const keel_setting settings[] = {{.name = "run",
                                         .type = KEEL_SETTING_INTEGER,
                                         .default_value = "1",
                                         .help = "How many queues a member gets in one turn.",
                                         .min = 1,
                                         .max = 1024}};

static void* create(const keel_host* host, keel_error* error) {
  RoundRobin* round_robin = malloc(sizeof(RoundRobin));
  if (round_robin == NULL) {
    snprintf(error->text, sizeof error->text, "out of memory");
    return NULL;
  }
  host->setting_number(host->self, "run", 0,
                       &round_robin->run); /* It has a default, so it is there. */
  return round_robin;
}

/* Every broker works alone, so the answer may depend only on `allocation` and the settings. */
static int allocate(void* self, const keel_allocation* allocation, uint32_t* owners,
                    keel_error* error) {
  (void)error;
  const RoundRobin* round_robin = self;
  for (size_t queue = 0; queue < allocation->queue_count; ++queue) {
    owners[queue] = (uint32_t)(queue / (size_t)round_robin->run % allocation->member_count);
  }
  return 1;
}

static const keel_allocator table = {
    .struct_size = sizeof(keel_allocator), .create = create, .allocate = allocate, .destroy = free};

static const keel_plugin plugin = {.struct_size = sizeof(keel_plugin),
                                   .sdk_major = KEEL_SDK_MAJOR,
                                   .sdk_minor = KEEL_SDK_MINOR,
                                   .kind = KEEL_PLUGIN_ALLOCATOR,
                                   .name = "my_plugin",
                                   .version = "0.1",
                                   .summary = "Gives out the queues in turn.",
                                   .settings = settings,
                                   .setting_count = sizeof settings / sizeof settings[0],
                                   .setting_size = sizeof(keel_setting),
                                   .table = &table};

const keel_plugin* keel_plugin_entry(void) { return &plugin; }
