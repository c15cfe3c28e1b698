/* Registry credentials, from where `docker login` and `podman login` keep them. */
#pragma once

#include "fetch/reference.h"

struct credentials {
    const char *basic;          /* "user:password" in base64, */
    const char *identity_token; /* or a token to exchange; both null for an anonymous user */
    const char *origin;         /* the file or helper, for messages */
};

bool credentials_find(struct arena *arena, const struct reference *reference, struct credentials *out,
                      struct error *err);
