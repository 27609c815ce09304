/* Uses every entry and field that version 1 offers a filter. It delivers the messages whose topic,
 * tag, keys, property "colour" and body, joined by the setting "joiner", equal the expression. */
#include <keel/filter.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Wanted {
  const keel_host* host;
  keel_counter* matches;
  keel_bytes joiner;
  keel_bytes tag;
  char text[256];
} Wanted;

static void* create(const keel_host* host, keel_bytes expression, keel_error* error) {
  int64_t longest = 0;
  host->setting_number(host->self, "longest", 0, &longest);
  if ((int64_t)expression.size > longest || host->now_ms(host->self) <= 0) {
    snprintf(error->text, sizeof error->text, "write at most %d bytes", (int)longest);
    return NULL;
  }
  Wanted* wanted = calloc(1, sizeof(Wanted));
  wanted->host = host;
  wanted->matches = host->counter(host->self, "matches", "Messages that were tried.");
  wanted->tag = (keel_bytes){"paid", 4};
  host->setting_text(host->self, "joiner", 0, &wanted->joiner);
  if (expression.size > 0) memcpy(wanted->text, expression.data, expression.size);
  host->log(host->self, KEEL_LOG_DEBUG, expression);
  return wanted;
}

static keel_verdict match(void* self, const keel_message* message, keel_error* error) {
  const Wanted* wanted = self;
  wanted->host->count(wanted->matches, 1);
  keel_bytes parts[] = {message->topic, message->tag, message->keys, {"", 0}, {"", 0}};
  if (!message->property(message->self, (keel_bytes){"colour", 6}, &parts[3])) {
    return KEEL_VERDICT_SKIP;
  }
  if (!message->body(message->self, &parts[4])) {
    snprintf(error->text, sizeof error->text, "the body cannot be read");
    return KEEL_VERDICT_FAILED;
  }
  const char* rest = wanted->text;
  for (size_t i = 0; i < sizeof parts / sizeof parts[0]; ++i) {
    if (strlen(rest) <= parts[i].size || strncmp(rest, parts[i].data, parts[i].size) != 0 ||
        rest[parts[i].size] != wanted->joiner.data[0]) {
      return KEEL_VERDICT_SKIP;
    }
    rest += parts[i].size + 1;
  }
  return KEEL_VERDICT_DELIVER;
}

static size_t tags(void* self, const keel_bytes** only) {
  *only = &((const Wanted*)self)->tag;
  return 1;
}

static const keel_filter table = {sizeof(keel_filter), create, match, free, tags};

static const keel_setting settings[] = {
    {"longest", KEEL_SETTING_SIZE, "\"100B\"", "The longest expression.", NULL, 1, 255},
    {"joiner", KEEL_SETTING_TEXT, "\",\"", "What follows each part.", ",|/", 0, 0}};

static const keel_plugin plugin = {sizeof(keel_plugin),
                                   KEEL_SDK_MAJOR,
                                   KEEL_SDK_MINOR,
                                   KEEL_PLUGIN_FILTER,
                                   "v1",
                                   "1",
                                   "Frozen.",
                                   NULL,
                                   settings,
                                   2,
                                   sizeof(keel_setting),
                                   NULL,
                                   &table};

const keel_plugin* keel_plugin_entry(void) { return &plugin; }
