/* The image stores of podman and Docker. */
#pragma once

#include "image/image.h"

/* Makes sure that `program`, "podman" or "docker", has the image under its ID. */
bool store_load(struct context *ctx, const char *program, const struct image *image, struct error *err);
