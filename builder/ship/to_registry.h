/* push to docker://REF. */
#pragma once

#include "fetch/reference.h"
#include "ship/blob.h"

/* A document about the image, which becomes one of its referrers. */
struct attachment {
    struct blob blob; /* its name is a file name */
    const char *media_type;
};

struct attachments {
    struct attachment *items;
    size_t len, cap;
};

/* The tag moves only once every blob is there. A registry that refuses an attachment gets a warning. */
bool push_to_registry(struct context *ctx, const struct image *image, const struct reference *reference,
                      const struct attachments *attachments, struct shipment *out, struct error *err);
