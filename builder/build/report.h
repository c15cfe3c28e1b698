/* report.json: what was built, and what the checks said of it. */
#pragma once

#include "build/build.h"

/* With no checks yet. It lasts as long as the arena. */
json_t *report_new(struct arena *arena, const struct build *build);
/* Runs the static audit and, if this host has a GPU, the suite, and adds their checks. A failed check gives
 * ERROR_CHECK, with the report complete. */
bool report_check(struct context *ctx, const struct image *image, json_t *report, struct error *err);
void report_skip(json_t *report, const char *name, const char *reason);
