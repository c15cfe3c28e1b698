#include "format/ar.h"

#include <ar.h>
#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_MEMBERS = 64 /* a .deb has three, and now and then a signature */
};

static bool parse_size(const struct ar_hdr *header, uint64_t *size)
{
    size_t digits = 0;
    for (*size = 0; digits < sizeof header->ar_size && isdigit((uint8_t)header->ar_size[digits]); digits++)
        *size = *size * 10 + (uint64_t)(header->ar_size[digits] - '0');
    return digits && memcmp(header->ar_fmag, ARFMAG, sizeof header->ar_fmag) == 0;
}

bool ar_read(int fd, const char *prefix, struct reader **out, struct error *err)
{
    char magic[SARMAG];
    if (pread(fd, magic, SARMAG, 0) != SARMAG || memcmp(magic, ARMAG, SARMAG) != 0)
        return error_set(err, ERROR_INTEGRITY, "it is not an ar archive");

    uint64_t offset = SARMAG, size;
    for (int i = 0; i < MOST_MEMBERS; i++) {
        struct ar_hdr header;
        if (pread(fd, &header, sizeof header, (off_t)offset) != sizeof header || !parse_size(&header, &size))
            break;
        offset += sizeof header;
        if (strncmp(header.ar_name, prefix, MIN(strlen(prefix), sizeof header.ar_name)) == 0) {
            *out = reader_from_file(fd, offset, size);
            return true;
        }
        offset += size + size % 2;
    }
    return error_set(err, ERROR_INTEGRITY, "it has no member `%s`", prefix);
}
