/* What every plugin exports, and what Keel hands to it.
 *
 * Tables grow only at their end. Each starts with `struct_size`; whoever reads one treats the
 * fields past that size as zero. A struct without one never changes. No exception crosses a table,
 * and each side frees what it allocated. All text is UTF-8. */
#ifndef KEEL_PLUGIN_H
#define KEEL_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The major version stays 1. Keel loads a plugin with a C table if its minor version is not newer
 * than Keel's own. For the kinds whose table is C++, it must be equal. */
#define KEEL_SDK_MAJOR 1
#define KEEL_SDK_MINOR 1

/* Borrowed bytes, with no terminating zero. */
typedef struct keel_bytes {
  const char* data;
  size_t size;
} keel_bytes;

/* Room for the reason of a failure, ended by a zero. Name the cause and the fix. */
typedef struct keel_error {
  char text[512];
} keel_error;

typedef int32_t keel_setting_type;
enum {
  KEEL_SETTING_BOOLEAN = 1,   /* true           read as a number, 0 or 1 */
  KEEL_SETTING_INTEGER = 2,   /* 8              read as a number */
  KEEL_SETTING_SIZE = 3,      /* "64MiB"        read as a number of bytes */
  KEEL_SETTING_DURATION = 4,  /* "72h"          read as a number of milliseconds */
  KEEL_SETTING_TEXT = 5,      /* "data"         read as text */
  KEEL_SETTING_ADDRESS = 6,   /* "host:port"    read as text (host), and as a number (port) */
  KEEL_SETTING_LIST = 7,      /* ["a", "b"]     read as texts 0, 1, ... */
  KEEL_SETTING_MAP = 8,       /* { a = "b" }    read as texts: key, value, key, value, ... */
  KEEL_SETTING_DURATIONS = 9, /* ["1s", "2m"]   read as numbers 0, 1, ...; never empty */
  KEEL_SETTING_SECRET = 10    /* "k3y"          read as text; never empty, and never shown */
};

/* One key of the plugin's table in the configuration file. Keel validates it, and describes it
 * in `keel plugin show`. */
typedef struct keel_setting {
  const char* name;
  keel_setting_type type;
  /* As TOML, such as "8" or "\"64MiB\"". NULL: the setting has no value unless the user gives one.
   */
  const char* default_value;
  const char* help;
  /* For text: the accepted values, as in "async|sync". NULL accepts any.
     For a duration: one word, such as "forever", that stands for INT64_MAX. */
  const char* choices;
  /* For integers, sizes and durations: the accepted range. Both zero accepts any. */
  int64_t min;
  int64_t max;
} keel_setting;

typedef int32_t keel_log_level;
enum { KEEL_LOG_DEBUG = 1, KEEL_LOG_INFO = 2, KEEL_LOG_WARNING = 3, KEEL_LOG_ERROR = 4 };

typedef struct keel_counter keel_counter;

/* Keel's services to one plugin. Any thread may call them. The table, and all that it returns,
 * stays valid until the last object that the plugin created with it is destroyed. */
typedef struct keel_host {
  uint32_t struct_size;
  void* self;

  /* Each returns 1 and fills `value`, or returns 0 if there is no such value. */
  int (*setting_number)(void* self, const char* name, size_t index, int64_t* value);
  int (*setting_text)(void* self, const char* name, size_t index, keel_bytes* value);

  /* Writes one line. Control characters in `text` are escaped. */
  void (*log)(void* self, keel_log_level level, keel_bytes text);

  /* Milliseconds since the Unix epoch, on a clock that tests can replace. A storage is given the
     log clock here, the one of Append::time, and any other plugin the wall clock. */
  int64_t (*now_ms)(void* self);

  /* Finds or creates the counter called `name`. Keel counts "calls", "errors" and "seconds" for
     each plugin, so choose another name. One that ends in "nanoseconds" is shown in seconds. */
  keel_counter* (*counter)(void* self, const char* name, const char* help);
  void (*count)(keel_counter* counter, uint64_t amount);

  /* Since 1.1. Milliseconds on a clock that never jumps, to measure lengths of time with. It
     starts at the wall time, and means nothing to another process. */
  int64_t (*steady_ms)(void* self);
} keel_host;

typedef int32_t keel_plugin_kind;
enum {
  KEEL_PLUGIN_TRANSPORT = 1,     /* table: keel::Factory<keel::Transport>, transport.hpp */
  KEEL_PLUGIN_STORAGE = 2,       /* table: keel::Factory<keel::Storage>, storage.hpp */
  KEEL_PLUGIN_FILTER = 3,        /* table: keel_filter, filter.h */
  KEEL_PLUGIN_ALLOCATOR = 4,     /* table: keel_allocator, allocator.h */
  KEEL_PLUGIN_REPLICATION = 5,   /* table: keel::Factory<keel::Replication>, replication.hpp */
  KEEL_PLUGIN_INTERCEPTOR = 6,   /* table: keel_interceptor, interceptor.h */
  KEEL_PLUGIN_AUTHENTICATOR = 7, /* table: keel_authenticator, authenticator.h */
  KEEL_PLUGIN_ARCHIVE = 8        /* table: keel::Factory<keel::Archive>, archive.hpp */
};

/* Owned by the plugin; constant while it is loaded. */
typedef struct keel_plugin {
  uint32_t struct_size;
  uint16_t sdk_major;
  uint16_t sdk_minor;
  keel_plugin_kind kind;

  /* The NAME in [kind.NAME]: lower-case letters, digits and underscores. */
  const char* name;
  const char* version;
  const char* summary;
  /* Other names that clients may use, as in "AVG|EVEN". May be NULL. */
  const char* aliases;

  const keel_setting* settings;
  uint32_t setting_count;
  uint32_t setting_size; /* sizeof(keel_setting) */

  /* KEEL_CXX_ABI for the kinds whose table is C++; otherwise NULL. */
  const char* cxx_abi;
  const void* table;
} keel_plugin;

/* The one symbol that a plugin defines and exports. It must do nothing but return. */
__attribute__((visibility("default"))) const keel_plugin* keel_plugin_entry(void);

#ifdef __cplusplus
}
#endif

#endif
