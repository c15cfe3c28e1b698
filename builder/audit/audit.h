/* The static audit: what the loader and the GPU will make of an image, told from its files alone.
 *
 * The result is an array of checks, {name, status, detail, hint, findings}, with a status of "passed",
 * "failed" or "skipped". A finding is {id, severity, file, message, hint}. Its severity is "error" (it fails
 * its check), "advice" (some use of the image will fail or be slow), "accepted" (either of those, waived by
 * `accept`) or "note" (a line in the report). */
#pragma once

#include "image/image.h"

/* `{}` asks about the image's own target: that of its lock, or else what its environment requires. */
struct audit_options {
    const char *driver;
    struct strv gpus;   /* as typed: product names, "sm_90" or "9.0" */
    struct strv accept; /* IDs to waive besides those in the image's recipe */
};

/* A failed check is a result and no error. `*checks` belongs to the context's arena. Results are cached by
 * image ID and options. */
bool audit_image(struct context *ctx, const struct image *image, const struct audit_options *options,
                 json_t **checks, struct error *err);
/* Fails with ERROR_CHECK if any check did, naming the first file at fault and its fix. */
bool audit_verdict(const json_t *checks, struct error *err);
/* A line for each finding that is advice, with its fix. */
struct strv audit_advice(struct arena *arena, const json_t *checks);
/* For people, on stdout: a line for each check, and its findings. */
void audit_print(const json_t *checks);
