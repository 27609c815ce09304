/* [filter.my_plugin] delivers the messages in which one property has one value. A client asks for
 * it with the SQL92 expression "my_plugin: region=eu". <keel/filter.h> has the rules. */

#include <keel/filter.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Condition {
  keel_bytes name;
  keel_bytes value;
  char text[]; /* A copy of the expression, which is only borrowed. */
} Condition;

static void* refuse(keel_error* error, const char* reason) {
  snprintf(error->text, sizeof error->text, "%s", reason);
  return NULL;
}

/* Runs once for each expression, so slow work belongs here. */
static void* create(const keel_host* host, keel_bytes expression, keel_error* error) {
  (void)host;
  const char* equals = expression.size == 0 ? NULL : memchr(expression.data, '=', expression.size);
  if (equals == NULL) return refuse(error, "write NAME=VALUE, as in region=eu");

  Condition* condition = malloc(sizeof(Condition) + expression.size);
  if (condition == NULL) return refuse(error, "out of memory");
  memcpy(condition->text, expression.data, expression.size);
  const size_t name_size = (size_t)(equals - expression.data);
  condition->name = (keel_bytes){condition->text, name_size};
  condition->value = (keel_bytes){condition->text + name_size + 1, expression.size - name_size - 1};
  return condition;
}

/* Runs for each message, on one of this plugin's own threads. It must return within 3 s. */
static keel_verdict match(void* self, const keel_message* message, keel_error* error) {
  (void)error;
  const Condition* condition = self;
  keel_bytes value;
  const int matches = message->property(message->self, condition->name, &value) &&
                      value.size == condition->value.size &&
                      memcmp(value.data, condition->value.data, value.size) == 0;
  return matches ? KEEL_VERDICT_DELIVER : KEEL_VERDICT_SKIP;
}

static const keel_filter table = {
    .struct_size = sizeof(keel_filter), .create = create, .match = match, .destroy = free};

static const keel_plugin plugin = {.struct_size = sizeof(keel_plugin),
                                   .sdk_major = KEEL_SDK_MAJOR,
                                   .sdk_minor = KEEL_SDK_MINOR,
                                   .kind = KEEL_PLUGIN_FILTER,
                                   .name = "my_plugin",
                                   .version = "0.1",
                                   .summary = "Matches one property.",
                                   .table = &table};

const keel_plugin* keel_plugin_entry(void) { return &plugin; }
