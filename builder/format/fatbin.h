/* Finds CUDA's fat binaries in a stream of bytes. They are told by their headers, because the section table
 * that names them comes last in a file. The code inside them is stepped over. */
#pragma once

#include "format/elf.h"

#define FATBIN_MOST_CODES 256

/* Start from `{}`. */
struct fatbin_scan {
    uint64_t position;      /* of the next byte to arrive */
    uint64_t next;          /* of the next header to read, or of the next place to look for one */
    uint64_t container_end; /* of the fat binary being read; 0 between them */
    uint8_t header[64];
    size_t header_len;
    struct device_code codes[FATBIN_MOST_CODES];
    size_t code_count;
    bool has_kernels;
};

void fatbin_scan(struct fatbin_scan *scan, struct bytes data);
/* Each kind once, native code first and then by architecture. The result points into `scan`. */
struct device_codes fatbin_codes(struct fatbin_scan *scan);
