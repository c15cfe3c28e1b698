/* The packed form of an ELF file's facts, and questions about them. */
#include "format/elf_tables.h"

#include "base/pack.h"
#include "base/text.h"

#include <string.h>

static void pack_strings(struct buf *out, const struct strv *strings)
{
    pack_number(out, strings->len);
    vec_each(text, strings)
        pack_text(out, *text);
}

/* The number of the version need, from 1, or 0 for none. */
static size_t version_number(const struct elf_facts *facts, const char *version)
{
    for (size_t i = 0; version && i < facts->version_needs.len; i++)
        if (facts->version_needs.items[i].version == version)
            return i + 1;
    return 0;
}

void elf_facts_pack(struct buf *out, const struct elf_facts *facts)
{
    pack_text(out, facts->soname);
    pack_number(out, facts->machine);
    pack_number(out, facts->flags);
    pack_text(out, facts->interpreter);
    pack_text(out, facts->rpath);
    pack_text(out, facts->runpath);
    pack_strings(out, &facts->needed);
    pack_strings(out, &facts->versions);

    pack_number(out, facts->device_code.len);
    vec_each(code, &facts->device_code) {
        pack_number(out, code->arch);
        pack_number(out, (uint8_t)code->variant);
        pack_number(out, code->ptx_version);
    }
    pack_number(out, facts->version_needs.len);
    vec_each(need, &facts->version_needs) {
        pack_text(out, need->library);
        pack_text(out, need->version);
    }
    pack_number(out, facts->imports.len);
    vec_each(import, &facts->imports) {
        pack_text(out, import->name);
        pack_number(out, version_number(facts, import->version));
    }
    pack_bytes(out, facts->exports);
}

static void unpack_head(struct unpack *in, struct elf_facts *out)
{
    *out = (struct elf_facts){.soname = unpack_text(in)};
    out->machine = unpack_number(in);
    out->flags = unpack_number(in);
}

static const char *unpack_name(struct unpack *in)
{
    return unpack_text(in) ?: "";
}

static void unpack_strings(struct arena *arena, struct unpack *in, struct strv *out)
{
    for (size_t left = unpack_count(in); left; left--)
        strv_add(arena, out, unpack_name(in));
}

bool elf_facts_peek(struct bytes packed, struct elf_facts *out)
{
    struct unpack in = {packed};
    unpack_head(&in, out);
    return !in.broken;
}

bool elf_facts_parse(struct arena *arena, struct bytes packed, struct elf_facts *out)
{
    struct unpack in = {packed};
    unpack_head(&in, out);
    out->interpreter = unpack_text(&in);
    out->rpath = unpack_text(&in);
    out->runpath = unpack_text(&in);
    unpack_strings(arena, &in, &out->needed);
    unpack_strings(arena, &in, &out->versions);

    for (size_t left = unpack_count(&in); left; left--) {
        struct device_code code = {.arch = unpack_number(&in)};
        code.variant = (char)unpack_number(&in);
        code.ptx_version = unpack_number(&in);
        vec_push(arena, &out->device_code, code);
    }
    for (size_t left = unpack_count(&in); left; left--) {
        struct elf_version_need need = {.library = unpack_name(&in)};
        need.version = unpack_name(&in);
        vec_push(arena, &out->version_needs, need);
    }
    out->imports.len = out->imports.cap = unpack_count(&in);
    out->imports.items = arena_array(arena, struct elf_import, out->imports.len + 1);
    vec_each(import, &out->imports) {
        import->name = unpack_name(&in);
        uint64_t number = unpack_number(&in);
        if (number && number <= out->version_needs.len)
            import->version = out->version_needs.items[number - 1].version;
    }
    out->exports = unpack_bytes(&in);
    return !in.broken;
}

unsigned elf_machine(const char *arch)
{
    return text_equal(arch, "arm64") ? EM_AARCH64 : EM_X86_64;
}

uint32_t elf_symbol_hash(const char *name)
{
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (size_t i = 0; i < ELF_HASHED_LENGTH && name[i]; i++)
        hash = (hash ^ (uint8_t)name[i]) * 16777619U;
    return hash;
}

/* glibc's rule: a definition with no version meets any reference, and a reference with none takes the default
 * version or the oldest. */
static bool version_fits(const struct elf_facts *facts, unsigned defined, const char *wanted)
{
    unsigned index = defined & ~ELF_VERSION_HIDDEN;
    if (!wanted)
        return index == defined || index <= VER_NDX_GLOBAL + 1;
    return index <= VER_NDX_GLOBAL || index >= facts->versions.len ||
           text_equal(facts->versions.items[index], wanted);
}

bool elf_defines(const struct elf_facts *facts, uint32_t hash, const char *version)
{
    const struct elf_export *exports = (const struct elf_export *)facts->exports.data;
    size_t count = facts->exports.len / sizeof(*exports), low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (exports[middle].hash < hash)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && exports[low].hash == hash; low++)
        if (version_fits(facts, exports[low].version, version))
            return true;
    return false;
}
