/* What elf_scan.c, which keeps parts of a file, shares with elf_tables.c, which reads them. */
#pragma once

#include "format/elf.h"

#include <elf.h>

/* A stretch of the file that is being kept. */
struct elf_span {
    uint64_t start, end;
    struct buf data;
};

struct elf_file {
    uint64_t size;
    struct elf_span spans[24];
    size_t span_count;
    Elf64_Ehdr header;
    Elf64_Phdr segments[64];
    size_t segment_count;
};

/* One entry of `elf_facts.exports`, which is sorted by hash. */
struct __attribute__((packed)) elf_export {
    uint32_t hash;
    uint16_t version; /* as in the file's version table */
};

#define ELF_VERSION_HIDDEN 0x8000
/* Only so much of a symbol's name is hashed. */
#define ELF_HASHED_LENGTH 1024

/* All that was kept from `offset` on. */
struct bytes elf_kept(const struct elf_file *file, uint64_t offset);
/* Copies out the record at `offset`. False if it is not all there. */
bool elf_record(struct bytes bytes, uint64_t offset, void *out, size_t size);
/* The first segment of this type, or null. */
const Elf64_Phdr *elf_segment(const struct elf_file *file, uint32_t type);
/* The loaded segment that holds this address, or null. */
const Elf64_Phdr *elf_segment_at(const struct elf_file *file, uint64_t address);
/* The value of a tag in the dynamic section. */
bool elf_dynamic_value(const struct elf_file *file, int64_t tag, uint64_t *value);

/* Fills in all but the device code. Strings point into the file's spans. */
void elf_read_tables(struct arena *arena, const struct elf_file *file, struct elf_facts *out);
void elf_facts_pack(struct buf *out, const struct elf_facts *facts);
