/* libcuda, the driver's own library: all that an image without a CUDA runtime can be checked with. */
#pragma once

#include "../api/driver.h"
#include "library.h"

enum {
    DRIVER_CONSTANTS(API_CONSTANT)
};

struct driver {
    struct library library;
    DRIVER_FUNCTIONS(API_POINTER)
};

/* Loads the library, and calls nothing in it. */
bool driver_open(struct trial *trial, struct driver *driver);

/* Loads `code` (PTX, a cubin or a fat binary), runs its hello kernel, and checks the greeting. */
bool driver_run_hello(struct trial *trial, const void *code);
