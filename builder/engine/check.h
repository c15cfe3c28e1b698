/* Runs the GPU suite in an image. */
#pragma once

#include "image/image.h"

/* Whether this host has a GPU to check on. Quick. */
bool check_has_gpu(struct arena *arena);

struct check_options {
    const char *engine; /* Null for auto */
    const char *gpus;   /* as --gpus takes them; null for all */
    const char *only;   /* as the suite's --only takes them; null for all */
    int table;          /* the descriptor that gets the suite's table for people; 0 for none */
};

/* `*report` is the suite's JSON, with `checks[]`, and with `engine` added. It lasts as long as the context.
 * With ERROR_CHECK (a check failed) and ERROR_NO_GPU it is set too; with any other error it is null. */
bool check_run_suite(struct context *ctx, const struct image *image, const struct check_options *options,
                     json_t **report, struct error *err);
