/* Content to send, named by its digest. */
#pragma once

#include "image/image.h"

struct blob {
    struct sha256 digest;
    uint64_t size;
    const char *name;   /* for people */
    const char *file;   /* where it is, */
    struct bytes bytes; /* or else the content itself */
};

struct blobs {
    struct blob *items;
    size_t len, cap;
};

/* What a push did. */
struct shipment {
    const char *place; /* where the image now is: "docker://REF@sha256:…", or an engine's ID */
    uint64_t sent;     /* bytes */
};

struct blob blob_of_bytes(const char *name, struct bytes bytes);
/* The config and each distinct layer. Not the manifest. */
struct blobs blobs_of_image(struct arena *arena, const struct image *image);
