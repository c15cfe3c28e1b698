/* Files compiled into the tool: everything under images/, by its path there, and the GPU suite. */
#pragma once

#include "base/macros.h"

#define EMBEDDED_SUITE "cudabox-check"

/* A NUL follows the bytes. `data` is NULL if there is no such file: the first-stage tool, which only builds
 * the suite's toolchain, has no suite. */
struct bytes embedded_file(const char *name);
