/* Where a shipped image is, as the programs that run it must be told. A place is "docker://REF",
 * "oci:DIR:TAG", or the path of a SIF or a squashfs. */
#pragma once

#include "fetch/reference.h"
#include "image/image.h"

/* The cache remembers where each image has been pushed, for the job files. */
void place_remember(struct context *ctx, const struct image *image, const char *place);
/* Where the image that the user called `target` is known to be: the registry that `target` names, where it
 * was pushed, the newest first, and its output folder's files. */
struct strv places_of(struct context *ctx, const char *target, const struct image *image);
/* "docker://HOST/NAME@sha256:HEX". */
const char *place_in_registry(struct arena *arena, struct reference reference, const struct image *image);

/* For a place that the user has typed. */
bool place_check(struct arena *arena, const char *place, struct error *err);
bool place_suits_apptainer(const char *place);
/* As `srun --container-image` takes it, or null if pyxis cannot. */
const char *place_for_pyxis(struct arena *arena, const char *place);
/* The command line with which "podman" or "docker" runs the image that it knows as `name`, with GPUs. */
const char *place_engine_line(struct arena *arena, const char *program, const char *name);
/* Command lines that run the image with GPUs, the most usual first. */
struct strv place_run_lines(struct arena *arena, const char *place);
