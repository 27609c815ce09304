/* A filter in plain C. The build makes one library of it for each CHANGE in CMakeLists.txt. */
#include <keel/filter.h>

static void* create(const keel_host* host, keel_bytes expression, keel_error* error) {
  static int instance;
  return &instance;
}

static keel_verdict match(void* self, const keel_message* message, keel_error* error) {
  return KEEL_VERDICT_DELIVER;
}

static void destroy(void* self) {}

static size_t tags(void* self, const keel_bytes** wanted) { return 0; }

static keel_filter table = {sizeof(keel_filter), create, match, destroy, tags};

static keel_setting settings[] = {
    {"radius", KEEL_SETTING_INTEGER, "5", "How far to look.", NULL, 1, 100},
    {"region", KEEL_SETTING_TEXT, NULL, "Where to look.", "eu|us", 0, 0},
};

static keel_plugin plugin = {.struct_size = sizeof(keel_plugin),
                             .sdk_major = KEEL_SDK_MAJOR,
                             .sdk_minor = KEEL_SDK_MINOR,
                             .kind = KEEL_PLUGIN_FILTER,
                             .name = "sample",
                             .version = "2.5",
                             .summary = "Delivers everything.",
                             .aliases = "ALL|ANY",
                             .settings = settings,
                             .setting_count = 2,
                             .setting_size = sizeof(keel_setting),
                             .table = &table};

int defined_nowhere(void);

const keel_plugin* keel_plugin_entry(void) {
  CHANGE;
  return &plugin;
}
