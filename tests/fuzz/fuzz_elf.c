/* A file's facts must read back, and must not depend on how its bytes arrive. */
#include "format/elf.h"

#include <stdlib.h>
#include <string.h>

/* The scanner keeps a small file whole, so a gap makes it choose what to keep. */
#define GAP (260 * KIB)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct bytes scan(struct arena *arena, struct bytes file, size_t step)
{
    scoped_error struct error err = {};
    scoped_writer struct writer *scanner = elf_scanner(file.len);
    for (size_t at = 0; at < file.len; at += step)
        if (!writer_write(scanner, file.data + at, MIN(step, file.len - at), &err))
            abort();
    return elf_scanner_facts(scanner, arena);
}

static void read_back(struct arena *arena, struct bytes packed)
{
    struct elf_facts facts;
    if (!elf_facts_parse(arena, packed, &facts))
        abort();
    vec_each(import, &facts.imports)
        elf_defines(&facts, elf_symbol_hash(import->name), import->version);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    scoped_arena struct arena *arena = arena_new();
    scoped_buf struct buf file = {};
    bool has_gap = data[size - 1] >= 0xf0;
    size_t head = has_gap ? size / 16 * (data[size - 1] & 0x0f) : size;
    buf_add(&file, data, head);
    buf_add_zeros(&file, has_gap ? GAP : 0);
    buf_add(&file, data + head, size - head);

    struct bytes whole = scan(arena, buf_bytes(&file), file.len);
    struct bytes in_parts = scan(arena, buf_bytes(&file), has_gap ? 4099 : 1 + size % 61);
    if (whole.len != in_parts.len || (whole.len && memcmp(whole.data, in_parts.data, whole.len) != 0))
        abort();
    if (whole.len)
        read_back(arena, whole);

    struct elf_facts damaged;
    if (elf_facts_parse(arena, (struct bytes){data, size}, &damaged))
        elf_defines(&damaged, 0, "");
    return 0;
}
