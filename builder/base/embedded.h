/* Files compiled into the tool: everything under images/, by its path there, and the GPU suite. */
#pragma once

#include "base/json.h"

#define EMBEDDED_SUITE "cudabox-check"
#define EMBEDDED_GPGV "gpgv" /* only in the static binary */

struct embedded {
    const char *name;
    struct bytes content;
};

/* Written by scripts/embed. A null name ends it. */
extern const struct embedded embedded_files[];

/* A NUL follows the bytes. `data` is null if there is no such file: the first-stage tool, which only builds
 * the suite's toolchain, has no suite. */
struct bytes embedded_file(const char *name);
/* One of the tables in images/, which are known to be sound. It belongs to the arena. */
json_t *embedded_json(struct arena *arena, const char *name);
