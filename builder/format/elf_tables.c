/* Reads the dynamic tables out of the kept parts of a file, trusting no offset or count in them. */
#include "format/elf_tables.h"

#include <string.h>

#define PAGE 4096
#define MOST_DYNAMIC_ENTRIES 4096
#define MOST_VERSIONS 4096

struct tables {
    struct arena *arena;
    const struct elf_file *file;
    struct elf_facts *facts;
    struct bytes strings;
    /* Names may overlap, so a small table could otherwise yield any amount of text. */
    uint64_t text_budget;
    const char *wanted_versions[MOST_VERSIONS]; /* by their index */
};

struct bytes elf_kept(const struct elf_file *file, uint64_t offset)
{
    struct bytes longest = {};
    for (size_t i = 0; i < file->span_count; i++) {
        const struct elf_span *span = &file->spans[i];
        uint64_t skip = offset - span->start;
        if (offset >= span->start && skip < span->data.len && span->data.len - skip > longest.len)
            longest = (struct bytes){(const uint8_t *)span->data.data + skip, span->data.len - skip};
    }
    return longest;
}

bool elf_record(struct bytes bytes, uint64_t offset, void *out, size_t size)
{
    if (offset >= bytes.len || size > bytes.len - offset)
        return false;
    memcpy(out, bytes.data + offset, size);
    return true;
}

const Elf64_Phdr *elf_segment(const struct elf_file *file, uint32_t type)
{
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].p_type == type)
            return &file->segments[i];
    return nullptr;
}

const Elf64_Phdr *elf_segment_at(const struct elf_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return nullptr;
}

static struct bytes kept_segment(const struct elf_file *file, uint32_t type)
{
    const Elf64_Phdr *segment = elf_segment(file, type);
    if (!segment)
        return (struct bytes){};
    struct bytes kept = elf_kept(file, segment->p_offset);
    return (struct bytes){kept.data, MIN(kept.len, segment->p_filesz)};
}

static bool dynamic_entry(struct bytes dynamic, size_t index, Elf64_Dyn *out)
{
    return index < MOST_DYNAMIC_ENTRIES && elf_record(dynamic, index * sizeof(*out), out, sizeof(*out)) &&
           out->d_tag != DT_NULL;
}

bool elf_dynamic_value(const struct elf_file *file, int64_t tag, uint64_t *value)
{
    struct bytes dynamic = kept_segment(file, PT_DYNAMIC);
    Elf64_Dyn entry;
    for (size_t i = 0; dynamic_entry(dynamic, i, &entry); i++)
        if (entry.d_tag == tag) {
            *value = entry.d_un.d_val;
            return true;
        }
    return false;
}

static void give_up(struct tables *tables)
{
    tables->facts->flags |= ELF_INCOMPLETE;
}

/* From the table's start to the end of what was kept. Empty if the file has no such table. */
static struct bytes table(struct tables *tables, int64_t tag)
{
    uint64_t address;
    if (!elf_dynamic_value(tables->file, tag, &address))
        return (struct bytes){};
    const Elf64_Phdr *segment = elf_segment_at(tables->file, address);
    struct bytes kept = {};
    if (segment)
        kept = elf_kept(tables->file, segment->p_offset + (address - segment->p_vaddr));
    if (!kept.len)
        give_up(tables);
    return kept;
}

static const char *string_at(struct tables *tables, uint64_t offset)
{
    if (offset < tables->strings.len) {
        const char *text = (const char *)tables->strings.data + offset;
        size_t most = MIN(tables->strings.len - offset, tables->text_budget), len = strnlen(text, most);
        tables->text_budget -= len;
        if (len < most)
            return text;
    }
    give_up(tables);
    return nullptr;
}

static void read_dynamic(struct tables *tables)
{
    struct elf_facts *facts = tables->facts;
    struct bytes dynamic = kept_segment(tables->file, PT_DYNAMIC);
    if (!dynamic.len)
        give_up(tables);
    Elf64_Dyn entry;
    for (size_t i = 0; dynamic_entry(dynamic, i, &entry); i++) {
        uint64_t value = entry.d_un.d_val;
        if (entry.d_tag == DT_NEEDED)
            strv_add(tables->arena, &facts->needed, string_at(tables, value));
        else if (entry.d_tag == DT_SONAME)
            facts->soname = string_at(tables, value);
        else if (entry.d_tag == DT_RPATH)
            facts->rpath = string_at(tables, value);
        else if (entry.d_tag == DT_RUNPATH)
            facts->runpath = string_at(tables, value);
        else if (entry.d_tag == DT_FLAGS_1)
            facts->flags |=
                (value & DF_1_PIE ? ELF_PROGRAM : 0) | (value & DF_1_NODEFLIB ? ELF_NO_DEFAULT_FOLDERS : 0);
    }
}

static void read_version_definitions(struct tables *tables)
{
    struct bytes definitions = table(tables, DT_VERDEF);
    struct strv *versions = &tables->facts->versions;
    Elf64_Verdef definition = {.vd_next = definitions.len != 0};
    for (uint64_t at = 0; definition.vd_next; at += definition.vd_next) {
        Elf64_Verdaux name;
        if (!elf_record(definitions, at, &definition, sizeof(definition)) ||
            !elf_record(definitions, at + definition.vd_aux, &name, sizeof(name)) ||
            definition.vd_ndx >= MOST_VERSIONS) {
            give_up(tables);
            return;
        }
        while (versions->len <= definition.vd_ndx)
            strv_add(tables->arena, versions, "");
        versions->items[definition.vd_ndx] = string_at(tables, name.vda_name) ?: "";
    }
}

static bool read_versions_of(struct tables *tables, struct bytes needs, uint64_t at, const char *library)
{
    Elf64_Vernaux need = {.vna_next = 1};
    for (; need.vna_next; at += need.vna_next) {
        if (!elf_record(needs, at, &need, sizeof(need)))
            return false;
        unsigned index = need.vna_other & ~ELF_VERSION_HIDDEN;
        const char *version = string_at(tables, need.vna_name);
        if (!library || !version || index >= MOST_VERSIONS || tables->wanted_versions[index])
            return false;
        tables->wanted_versions[index] = version;
        if (!(need.vna_flags & VER_FLG_WEAK))
            vec_push(tables->arena, &tables->facts->version_needs,
                     (struct elf_version_need){library, version});
    }
    return true;
}

static void read_version_needs(struct tables *tables)
{
    struct bytes needs = table(tables, DT_VERNEED);
    Elf64_Verneed need = {.vn_next = needs.len != 0};
    for (uint64_t at = 0; need.vn_next; at += need.vn_next)
        if (!elf_record(needs, at, &need, sizeof(need)) ||
            !read_versions_of(tables, needs, at + need.vn_aux, string_at(tables, need.vn_file))) {
            give_up(tables);
            return;
        }
}

/* No tag gives the number of symbols. The GNU hash table's last chain ends at the last one. */
static bool count_by_gnu_hash(struct bytes hash, uint64_t *count)
{
    struct {
        uint32_t buckets, first_symbol, bloom_words, bloom_shift;
    } header;
    if (!elf_record(hash, 0, &header, sizeof(header)))
        return false;
    uint64_t at = sizeof(header) + header.bloom_words * sizeof(uint64_t);
    uint32_t word, last_chain = 0;
    for (uint32_t i = 0; i < header.buckets; i++, at += sizeof(word)) {
        if (!elf_record(hash, at, &word, sizeof(word)))
            return false;
        last_chain = MAX(last_chain, word);
    }
    *count = MAX(last_chain, header.first_symbol);
    if (last_chain < header.first_symbol)
        return true;
    do {
        if (!elf_record(hash, at + ((*count)++ - header.first_symbol) * sizeof(word), &word, sizeof(word)))
            return false;
    } while (!(word & 1));
    return true;
}

static uint64_t count_symbols(struct tables *tables)
{
    uint32_t chains;
    uint64_t count;
    if (elf_record(table(tables, DT_HASH), sizeof(uint32_t), &chains, sizeof(chains)))
        return chains;
    if (count_by_gnu_hash(table(tables, DT_GNU_HASH), &count))
        return count;
    give_up(tables);
    return 0;
}

static int compare_exports(const void *left, const void *right)
{
    const struct elf_export *a = left, *b = right;
    return a->hash != b->hash ? (a->hash < b->hash ? -1 : 1) : a->version - b->version;
}

static void read_symbols(struct tables *tables)
{
    struct bytes symbols = table(tables, DT_SYMTAB), versions = table(tables, DT_VERSYM);
    uint64_t count = count_symbols(tables);
    if (count > symbols.len / sizeof(Elf64_Sym) ||
        (versions.len && count > versions.len / sizeof(uint16_t))) {
        give_up(tables);
        return;
    }
    struct elf_export *exports = arena_array(tables->arena, struct elf_export, count);
    size_t export_count = 0;
    for (uint64_t i = 1; i < count; i++) {
        Elf64_Sym symbol;
        uint16_t version = VER_NDX_GLOBAL;
        memcpy(&symbol, symbols.data + i * sizeof(symbol), sizeof(symbol));
        elf_record(versions, i * sizeof(version), &version, sizeof(version));
        unsigned binding = ELF64_ST_BIND(symbol.st_info), index = version & ~ELF_VERSION_HIDDEN;
        const char *name = binding == STB_LOCAL ? nullptr : string_at(tables, symbol.st_name);
        if (name && symbol.st_shndx != SHN_UNDEF)
            exports[export_count++] = (struct elf_export){elf_symbol_hash(name), version};
        else if (name && binding != STB_WEAK)
            vec_push(
                tables->arena, &tables->facts->imports,
                (struct elf_import){name, index < MOST_VERSIONS ? tables->wanted_versions[index] : nullptr});
    }
    vec_qsort(exports, export_count, sizeof(*exports), compare_exports);
    tables->facts->exports = (struct bytes){(const uint8_t *)exports, export_count * sizeof(*exports)};
}

static unsigned segment_flags(const struct elf_file *file)
{
    unsigned flags = file->header.e_type == ET_EXEC ? ELF_PROGRAM : 0;
    const Elf64_Phdr *stack = elf_segment(file, PT_GNU_STACK);
    if (stack ? (stack->p_flags & PF_X) != 0 : file->header.e_machine == EM_X86_64)
        flags |= ELF_EXECUTABLE_STACK;
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_vaddr - segment->p_offset) % PAGE)
            flags |= ELF_MISALIGNED;
    }
    return flags;
}

void elf_read_tables(struct arena *arena, const struct elf_file *file, struct elf_facts *out)
{
    out->machine = file->header.e_machine;
    out->flags = segment_flags(file);
    struct bytes interpreter = kept_segment(file, PT_INTERP);
    if (interpreter.len && interpreter.data[0])
        out->interpreter = arena_copy(arena, interpreter.data, MIN(interpreter.len, PAGE));
    if (!elf_segment(file, PT_DYNAMIC))
        return;

    struct tables tables = {arena, file, out};
    tables.strings = table(&tables, DT_STRTAB);
    tables.text_budget = 4 * tables.strings.len + MIB;
    read_dynamic(&tables);
    read_version_definitions(&tables);
    read_version_needs(&tables);
    read_symbols(&tables);
}
