/* The archive that `docker load` and `podman load` read. It is an OCI layout and Docker's older format at
 * once, so that it serves both of Docker's image stores. */
#pragma once

#include "image/image.h"

/* `name` is HOST/NAME:TAG, or null for none. */
bool docker_archive_stream(const struct image *image, const char *name, struct writer *out,
                           struct error *err);
/* Named NAME:latest. The layers stay as they are, whatever `codec` is. */
bool docker_archive_write(struct context *ctx, const struct image *image, enum codec codec, const char *path,
                          struct error *err);
