/* An interceptor sees each send before it is stored. It accepts it, edits it, or refuses it. */
#ifndef KEEL_INTERCEPTOR_H
#define KEEL_INTERCEPTOR_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One message that a producer sends. It, and all that it returns, is valid during one call. */
typedef struct keel_send {
  uint32_t struct_size;
  void* self;
  keel_bytes topic;
  keel_bytes user; /* Empty on a node without users. */
  size_t size;     /* Of the body and the properties, as they were sent. */
  /* Its place in a batch, from 0. If one message of a batch is refused, all are. */
  uint32_t batch_index;
  /* The client's IP address, as text. */
  keel_bytes (*address)(void* self);
  /* These three are as in keel_message. The tag is the property TAGS, and the keys are KEYS. */
  int (*property)(void* self, keel_bytes name, keel_bytes* value);
  int (*next_property)(void* self, size_t* cursor, keel_bytes* name, keel_bytes* value);
  int (*body)(void* self, keel_bytes* body);
  /* Sets a property once the call has accepted the message. An empty value removes it. Returns 0
   * for an empty name, a byte 1 or 2, and the names UNIQ_KEY, TRAN_MSG and PGROUP. */
  int (*set_property)(void* self, keel_bytes name, keel_bytes value);
} keel_send;

typedef int32_t keel_admission; /* Keel reads unknown values as FAILED. */
enum {
  KEEL_ADMISSION_FAILED = 0, /* Something went wrong in the plugin. The send is refused. */
  KEEL_ADMISSION_ACCEPT = 1,
  KEEL_ADMISSION_REFUSE = 2,   /* Sending it again will not help. */
  KEEL_ADMISSION_SLOW_DOWN = 3 /* It is refused, but may be sent again later. */
};

/* Owned by the plugin; constant while it is loaded. Keel adds the setting "topics". */
typedef struct keel_interceptor {
  uint32_t struct_size;

  /* [any thread] On failure, returns NULL and gives the reason in `error`. */
  void* (*create)(const keel_host* host, keel_error* error);

  /* [any thread, one call at a time per `self`] Unless it accepts, it gives the reason in `error`,
   * and the producer gets that. */
  keel_admission (*intercept)(void* self, const keel_send* send, keel_error* error);

  /* [any thread] Frees `self`, after its last call has returned. */
  void (*destroy)(void* self);

  /* As in keel_filter. Without it, Keel copies each message for the plugin's own thread. */
  uint32_t has_bounded_cost;
} keel_interceptor;

#ifdef __cplusplus
}
#endif

#endif
