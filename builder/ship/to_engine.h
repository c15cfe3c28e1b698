/* push to this machine's podman or Docker. */
#pragma once

#include "ship/blob.h"

/* `program` is "podman" or "docker". `name` is NAME[:TAG], or "" for the image's own. The shipment's place is
 * the ID that the engine gives the image. */
bool push_to_engine(struct context *ctx, const struct image *image, const char *program, const char *name,
                    struct shipment *out, struct error *err);
