/* An authenticator finds the users that Keel does not know. Clients sign their requests and never
 * send their secret, so it gives Keel the secret, and Keel checks the signature. */
#ifndef KEEL_AUTHENTICATOR_H
#define KEEL_AUTHENTICATOR_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each is the key of the same name in a [users.NAME] table. */
typedef int32_t keel_user_key;
enum {
  KEEL_USER_SECRET = 1,
  KEEL_USER_PUBLISH = 2,
  KEEL_USER_SUBSCRIBE = 3,
  KEEL_USER_GROUPS = 4,
  KEEL_USER_MANAGE_TOPICS = 5,
  KEEL_USER_MANAGE_GROUPS = 6,
  KEEL_USER_ADDRESSES = 7,
  KEEL_USER_OBSERVE = 8, /* These two take no value. */
  KEEL_USER_ADMIN = 9,
  KEEL_USER_SECOND_SECRET = 10
};

/* Takes the description of one user. It is valid during one call. */
typedef struct keel_user {
  uint32_t struct_size;
  void* self;
  /* Copies `value`. For a list, each call adds one entry. */
  void (*add)(void* self, keel_user_key key, keel_bytes value);
} keel_user;

typedef int32_t keel_lookup; /* Keel reads unknown values as FAILED. */
enum { KEEL_LOOKUP_FAILED = 0, KEEL_LOOKUP_FOUND = 1, KEEL_LOOKUP_UNKNOWN = 2 };

/* Owned by the plugin; constant while it is loaded. Keel adds the setting "cache_time". */
typedef struct keel_authenticator {
  uint32_t struct_size;

  /* [any thread] On failure, returns NULL and gives the reason in `error`. */
  void* (*create)(const keel_host* host, keel_error* error);

  /* [the plugin's own thread, one call at a time per `self`] May block for up to 3 s. `name` comes
   * from a client that has proved nothing yet. FOUND needs a secret. FAILED, with the reason in
   * `error`, denies the login. */
  keel_lookup (*find)(void* self, keel_bytes name, const keel_user* user, keel_error* error);

  /* [any thread] Frees `self`, after its last call has returned. */
  void (*destroy)(void* self);
} keel_authenticator;

#ifdef __cplusplus
}
#endif

#endif
