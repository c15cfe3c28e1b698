/* Where a shipped image is, as the programs that run it must be told. A place is "docker://REF",
 * "oci:DIR:TAG", or the path of a SIF or a squashfs. */
#pragma once

#include "image/image.h"

/* The cache remembers the last place of each image that a scheduler can use, for the job files. NULL if there
 * is none. */
void place_remember(struct context *ctx, const struct image *image, const char *place);
const char *place_recall(struct context *ctx, const struct image *image);

bool place_suits_apptainer(const char *place);
/* As `srun --container-image` takes it, or NULL if pyxis cannot. */
const char *place_for_pyxis(struct arena *arena, const char *place);
/* The command line with which "podman" or "docker" runs the image that it knows as `name`, with GPUs. */
const char *place_engine_line(struct arena *arena, const char *program, const char *name);
/* Command lines that run the image with GPUs, the most usual first. */
struct strv place_run_lines(struct arena *arena, const char *place);
