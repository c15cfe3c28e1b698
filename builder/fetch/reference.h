/* The name of an image in a registry. */
#pragma once

#include "base/sha256.h"

#define REFERENCE_SCHEME "docker://"
#define DOCKER_HUB "docker.io"

struct reference {
    const char *host;       /* with any port */
    const char *repository; /* "library/ubuntu" for Docker Hub's "ubuntu" */
    const char *tag;        /* "latest" if none is given */
    struct sha256 digest;   /* empty if none is given */
};

/* "[docker://][HOST/]NAME[:TAG][@sha256:HEX]". Errors are ERROR_USAGE. */
bool reference_parse(struct arena *arena, const char *text, struct reference *out, struct error *err);
/* "HOST/NAME@sha256:HEX" if it has a digest, else "HOST/NAME:TAG". */
const char *reference_format(struct arena *arena, const struct reference *reference);
/* "docker://HOST/NAME": the repository as a source for fetch.h. */
const char *reference_source(struct arena *arena, const struct reference *reference);
/* A valid repository name that is as close to `name` as the rules allow. */
const char *reference_name_from(struct arena *arena, const char *name);
