/* Decides, as a file streams past, which parts of it to keep.
 *
 * The dynamic section says where the symbol tables are, but it comes after them. Linkers put those tables at
 * the head of the file, just before the relocations, so the head is kept until relocations appear. patchelf
 * moves tables into segments that it appends, so those are kept too. */
#include "format/elf_tables.h"

#include "base/memory.h"
#include "format/fatbin.h"

#include <string.h>

#define SMALL_FILE (256 * KIB) /* kept whole */
#define MOST_KEPT (256 * MIB)
#define MOST_IN_HEAD (128 * MIB)
#define MOST_IN_TAIL (64 * MIB)
#define RELOCATION_RUN 4

struct scanner {
    struct writer writer;
    struct elf_file file;
    struct fatbin_scan fatbins;
    uint64_t position, budget;
    uint64_t searched; /* how much of the head is known to hold no relocations */
    bool is_loadable;
    /* What to do once the file has arrived up to `milestone`. */
    void (*step)(struct scanner *scanner);
    uint64_t milestone;
};

static void keep(struct scanner *scanner, uint64_t start, uint64_t length)
{
    struct elf_file *file = &scanner->file;
    if (start >= file->size || length > file->size - start)
        return;
    uint64_t end = start + length;
    start = MAX(start, scanner->position);
    if (end <= MAX(start, SMALL_FILE) || end - start > scanner->budget ||
        file->span_count == ARRAY_LEN(file->spans))
        return;
    for (size_t i = 1; i < file->span_count; i++)
        if (file->spans[i].start <= start && end <= file->spans[i].end)
            return;
    scanner->budget -= end - start;
    file->spans[file->span_count++] = (struct elf_span){start, end};
}

static void keep_segment(struct scanner *scanner, const Elf64_Phdr *segment)
{
    if (segment)
        keep(scanner, segment->p_offset, segment->p_filesz);
}

static void then(struct scanner *scanner, uint64_t milestone, void (*step)(struct scanner *))
{
    scanner->milestone = milestone;
    scanner->step = step;
}

/* Tables that are still to come can now be kept by their address. */
static void after_dynamic(struct scanner *scanner)
{
    static const int64_t tables[] = {DT_STRTAB, DT_SYMTAB, DT_HASH,   DT_GNU_HASH,
                                     DT_VERSYM, DT_VERDEF, DT_VERNEED};
    for (size_t i = 0; i < ARRAY_LEN(tables); i++) {
        uint64_t address;
        if (!elf_dynamic_value(&scanner->file, tables[i], &address))
            continue;
        const Elf64_Phdr *segment = elf_segment_at(&scanner->file, address);
        if (segment && segment->p_offset >= scanner->position)
            keep_segment(scanner, segment);
    }
}

/* A linker puts the dynamic section in the first writable segment. If it is further on, it has been moved,
 * and any segment between may hold tables. */
static void keep_moved_tables(struct scanner *scanner, const Elf64_Phdr *dynamic)
{
    const Elf64_Phdr *home = elf_segment_at(&scanner->file, dynamic->p_vaddr);
    bool is_past_data = false;
    for (size_t i = 0; home && i < scanner->file.segment_count; i++) {
        const Elf64_Phdr *segment = &scanner->file.segments[i];
        if (segment->p_type != PT_LOAD || segment->p_offset > home->p_offset)
            continue;
        if (is_past_data && (segment == home || segment->p_filesz <= MOST_IN_TAIL))
            keep_segment(scanner, segment);
        is_past_data |= (segment->p_flags & PF_W) != 0;
    }
}

static void end_head(struct scanner *scanner, uint64_t end)
{
    struct elf_span *head = &scanner->file.spans[0];
    head->end = MIN(head->end, MAX(end, SMALL_FILE));
    scanner->searched = head->end;
}

static void after_segments(struct scanner *scanner)
{
    struct elf_file *file = &scanner->file;
    if (!elf_record(elf_kept(file, file->header.e_phoff), 0, file->segments,
                    file->header.e_phnum * sizeof(Elf64_Phdr)))
        return;
    file->segment_count = file->header.e_phnum;
    scanner->is_loadable = elf_segment(file, PT_LOAD) != nullptr;

    const Elf64_Phdr *dynamic = elf_segment(file, PT_DYNAMIC);
    if (!dynamic) {
        end_head(scanner, 0);
        return;
    }
    keep_moved_tables(scanner, dynamic);
    keep_segment(scanner, dynamic);
    keep_segment(scanner, elf_segment(file, PT_INTERP));
    then(scanner, dynamic->p_offset + dynamic->p_filesz, after_dynamic);
}

static void after_header(struct scanner *scanner)
{
    struct elf_file *file = &scanner->file;
    const Elf64_Ehdr *header = &file->header;
    if (!elf_record(elf_kept(file, 0), 0, &file->header, sizeof(*header)) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_ident[EI_DATA] != ELFDATA2LSB || (header->e_type != ET_EXEC && header->e_type != ET_DYN) ||
        header->e_machine == EM_CUDA || header->e_phentsize != sizeof(Elf64_Phdr) ||
        header->e_phnum > ARRAY_LEN(file->segments) || header->e_phoff >= file->size) {
        end_head(scanner, 0);
        return;
    }
    /* With the segment table itself moved to the end, there is nothing to go by until then. */
    if (header->e_phoff > SMALL_FILE) {
        uint64_t start = header->e_phoff - MIN(header->e_phoff, MOST_IN_TAIL);
        keep(scanner, start, MIN(file->size - start, 2 * MOST_IN_TAIL));
    }
    then(scanner, header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr), after_segments);
}

static bool is_relocation(const uint8_t *data, uint64_t position)
{
    Elf64_Rela entry;
    memcpy(&entry, data + position, sizeof(entry));
    uint32_t type = ELF64_R_TYPE(entry.r_info);
    return ((type >= R_X86_64_GLOB_DAT && type <= R_X86_64_RELATIVE) ||
            (type >= R_AARCH64_GLOB_DAT && type <= R_AARCH64_RELATIVE)) &&
           entry.r_offset > position && entry.r_offset % 8 == 0 && entry.r_offset < 16 * GIB &&
           (uint64_t)entry.r_addend < 16 * GIB;
}

static void look_for_relocations(struct scanner *scanner)
{
    struct bytes head = buf_bytes(&scanner->file.spans[0].data);
    for (; scanner->searched + RELOCATION_RUN * sizeof(Elf64_Rela) <= head.len; scanner->searched += 8) {
        size_t run = 0;
        while (run < RELOCATION_RUN && is_relocation(head.data, scanner->searched + run * sizeof(Elf64_Rela)))
            run++;
        if (run == RELOCATION_RUN) {
            end_head(scanner, scanner->searched);
            return;
        }
    }
}

static void fill_spans(struct scanner *scanner, struct bytes data)
{
    for (size_t i = 0; i < scanner->file.span_count; i++) {
        struct elf_span *span = &scanner->file.spans[i];
        uint64_t from = MAX(span->start, scanner->position),
                 to = MIN(span->end, scanner->position + data.len);
        if (from < to)
            buf_add(&span->data, data.data + (from - scanner->position), to - from);
    }
    scanner->position += data.len;

    /* Cut back to where the relocations start, so that the facts do not depend on how the bytes arrived. */
    struct elf_span *head = &scanner->file.spans[0];
    if (head->end > SMALL_FILE)
        look_for_relocations(scanner);
    head->data.len = MIN(head->data.len, head->end);
}

static bool scanner_write(struct writer *writer, struct bytes data, struct error *err)
{
    (void)err;
    struct scanner *scanner = CONTAINER_OF(writer, struct scanner, writer);
    fatbin_scan(&scanner->fatbins, data);
    while (data.len) {
        size_t len = MIN(data.len, SMALL_FILE);
        if (scanner->step)
            len = MIN(len, scanner->milestone - scanner->position);
        fill_spans(scanner, (struct bytes){data.data, len});
        data = (struct bytes){data.data + len, data.len - len};

        while (scanner->step && scanner->position >= scanner->milestone) {
            void (*step)(struct scanner *) = scanner->step;
            scanner->step = nullptr;
            step(scanner);
        }
    }
    return true;
}

static void scanner_close(struct writer *writer)
{
    struct elf_file *file = &CONTAINER_OF(writer, struct scanner, writer)->file;
    for (size_t i = 0; i < file->span_count; i++)
        buf_release(&file->spans[i].data);
}

struct writer *elf_scanner(uint64_t size)
{
    struct scanner *scanner = memory_alloc(sizeof(*scanner));
    scanner->writer = (struct writer){.write = scanner_write, .close = scanner_close};
    scanner->file.size = size;
    scanner->file.spans[scanner->file.span_count++].end = MIN(size, MOST_IN_HEAD);
    scanner->budget = MOST_KEPT;
    then(scanner, sizeof(Elf64_Ehdr), after_header);
    return &scanner->writer;
}

struct bytes elf_scanner_facts(struct writer *writer, struct arena *arena)
{
    struct scanner *scanner = CONTAINER_OF(writer, struct scanner, writer);
    if (!scanner->is_loadable)
        return (struct bytes){};

    scoped_arena struct arena *scratch = arena_new();
    struct elf_facts facts = {.device_code = fatbin_codes(&scanner->fatbins)};
    elf_read_tables(scratch, &scanner->file, &facts);
    if (scanner->fatbins.has_kernels)
        facts.flags |= ELF_KERNELS;
    scoped_buf struct buf packed = {};
    elf_facts_pack(&packed, &facts);
    return buf_to_bytes(&packed, arena);
}
