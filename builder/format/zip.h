/* Zip archives (.conda packages and wheels), read through the central directory so that members can be
 * opened in any order, and by several threads at once. */
#pragma once

#include "base/stream.h"
#include "base/vec.h"

struct zip_member {
    const char *name; /* as the archive has it, unchecked; a folder's ends with a slash */
    uint32_t mode;    /* st_mode, or 0 if the archive has none */
    uint32_t crc32;
    bool deflated; /* else stored */
    uint64_t header_offset, packed_size, size;
};

struct zip {
    int fd; /* borrowed */
    VEC(struct zip_member) members;
};

bool zip_open(struct arena *arena, int fd, struct zip *out, struct error *err);
/* Where the member's packed bytes start in the file. */
bool zip_data_offset(const struct zip *zip, const struct zip_member *member, uint64_t *offset,
                     struct error *err);
/* A reader of the member's content. The CRC is not checked: archives are verified whole, by SHA-256. */
bool zip_read(const struct zip *zip, const struct zip_member *member, struct reader **out, struct error *err);
