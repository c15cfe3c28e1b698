/* Puts blobs into a registry's repository: in parallel, and only those that it neither has nor can mount. */
#pragma once

#include "fetch/registry.h"
#include "ship/blob.h"

struct uploader {
    struct context *ctx;
    struct http *http;
    struct reference reference;
    struct registry *registry;
    uint64_t sent; /* bytes, so far */
};

bool uploader_open(struct context *ctx, const struct reference *reference, struct uploader *out,
                   struct error *err);
/* A blob that is too large for the registry is named before anything is sent. */
bool upload_blobs(struct uploader *uploader, const struct blobs *blobs, struct error *err);
/* `name` is a tag or "sha256:HEX". `response` is the registry's, in the context's arena. */
bool upload_manifest(struct uploader *uploader, const char *name, const char *media_type,
                     struct bytes manifest, struct http_response *response, struct error *err);

/* The most bytes that this host is known to take in one layer. */
uint64_t upload_size_limit(const char *host);
