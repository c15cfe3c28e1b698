/* What the loader and the GPU will make of an ELF file, gathered while the file streams past. Only 64-bit
 * little-endian programs and shared objects count: nothing else can load on a machine that CUDA supports. */
#pragma once

#include "base/stream.h"
#include "base/vec.h"

/* Part of every piece's key. Raise it whenever the facts of some file would change. */
#define ELF_FACTS_VERSION 2

/* Takes the `size` bytes of a file once, in order, and keeps only its dynamic tables. Writing never fails. */
struct writer *elf_scanner(uint64_t size);
/* After the last byte. Empty if the file is no loadable object. */
struct bytes elf_scanner_facts(struct writer *writer, struct arena *arena);

enum elf_flag {
    ELF_PROGRAM = 1 << 0,            /* cannot be loaded as a library */
    ELF_EXECUTABLE_STACK = 1 << 1,   /* asks for one, or does not say */
    ELF_MISALIGNED = 1 << 2,         /* a segment cannot be mapped */
    ELF_NO_DEFAULT_FOLDERS = 1 << 3, /* linked with -z nodefaultlib */
    ELF_INCOMPLETE = 1 << 4,         /* its tables could not all be read, so what it defines is unknown */
    ELF_KERNELS = 1 << 5,            /* its device code is more than the empty module that nvcc always adds */
};

/* Code for one GPU architecture. */
struct device_code {
    unsigned arch;        /* 90 for sm_90 */
    char variant;         /* 'a' for that architecture alone, 'f' for its family, else 0 */
    unsigned ptx_version; /* 88 for PTX 8.8; 0 for native code */
};

struct device_codes {
    struct device_code *items;
    size_t len, cap;
};

struct elf_version_need {
    const char *library, *version;
};

struct elf_import {
    const char *name;
    const char *version; /* Null for any */
};

/* Strings point into the packed facts, and are null where the file has none. */
struct elf_facts {
    const char *soname;
    unsigned machine; /* EM_X86_64 and so on */
    unsigned flags;
    const char *interpreter, *rpath, *runpath;
    struct strv needed;
    struct device_codes device_code; /* native code first, then by architecture */

    VEC(struct elf_version_need) version_needs;
    VEC(struct elf_import) imports; /* without the weak ones */
    struct strv versions;           /* that it defines, by their index; gaps are "" */
    struct bytes exports;           /* for elf_defines */
};

/* False if `packed` is empty or damaged. */
bool elf_facts_parse(struct arena *arena, struct bytes packed, struct elf_facts *out);
/* The same for only `soname`, `machine` and `flags`, at next to no cost. */
bool elf_facts_peek(struct bytes packed, struct elf_facts *out);
/* EM_X86_64 for "amd64" and EM_AARCH64 for "arm64". */
unsigned elf_machine(const char *arch);

/* Exports are kept as hashes of their names, so one lookup in many thousands wrongly succeeds. */
uint32_t elf_symbol_hash(const char *name);
/* Whether the loader would bind a reference to this object. `version` is null for any. */
bool elf_defines(const struct elf_facts *facts, uint32_t hash, const char *version);
