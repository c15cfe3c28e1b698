/* The header block and the pax records that tar_read.c and tar_write.c share. */
#pragma once

#include "format/tar.h"

struct tar_block {
    char name[100], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8], type, link[100];
    char magic[6], version[2], user[32], group[32], major[8], minor[8], prefix[155], unused[12];
};
static_assert(sizeof(struct tar_block) == TAR_BLOCK, "a header is one block");

enum {
    TAR_PAX = 'x',
    TAR_PAX_GLOBAL = 'g',
    TAR_GNU_PATH = 'L',
    TAR_GNU_LINK = 'K'
};

/* Octal, or GNU's base 256. 0 if it is neither. */
#define TAR_NUMBER(field) tar_number(field, sizeof(field))
int64_t tar_number(const char *field, size_t size);
unsigned tar_checksum(const struct tar_block *block);

struct pax_record {
    struct bytes whole, key, value;
};

/* Takes one record off the front of `records`. False if there is no well-formed one. */
bool pax_next(struct bytes *records, struct pax_record *out);
bool pax_key_is(const struct pax_record *record, const char *key);
