/* What the kernels and the host code that launches them must agree on. */
#pragma once

#define HELLO_TEXT "Hello from the GPU"

enum {
    HELLO_THREADS = 32, /* one for each byte of the output */
    BLOCK = 256,        /* threads in a block of the one-dimensional kernels */
    TILE = 16,          /* side of a matrix tile, in shared memory and in a tensor core */
    WARP = 32,
    HISTOGRAM_BINS = 64,
};

/* A different word at every index, so that an aliased address shows as well as a stuck bit. */
#define PATTERN_WORD(index, seed) (((index) * 2654435761U) ^ (seed))
