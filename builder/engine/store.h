/* The image stores of podman and Docker. */
#pragma once

#include "image/image.h"

struct stored {
    const char *id; /* the store's own: Docker's containerd store goes by the manifest's digest */
    bool is_new;
};

/* Makes sure that `program`, "podman" or "docker", has the image. */
bool store_load(struct context *ctx, const char *program, const struct image *image, struct stored *out,
                struct error *err);
