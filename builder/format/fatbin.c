#include "format/fatbin.h"

#include <string.h>

/* The magic number, version 1 and a header size of 16. Containers are aligned to 8 bytes. */
static const uint64_t container_mark = 0x00100001ba55ed50;

struct container_header {
    uint64_t mark, size;
};

struct code_header {
    uint16_t kind, format;
    uint32_t header_size;
    uint64_t size;
    uint32_t packed_size, options_offset;
    uint16_t minor, major;
    uint32_t arch, name_offset, name_size;
    uint64_t flags, unused, unpacked_size;
};
static_assert(sizeof(struct code_header) == sizeof(((struct fatbin_scan *)0)->header), "it is read whole");

enum {
    KIND_PTX = 1,
    KIND_CUBIN = 2,
    CODE_FORMAT = 0x101,
    FLAG_ONE_ARCH = 1 << 20,
    FLAG_FAMILY = 1 << 21,
    /* The code itself is often compressed, so a module with no kernel is told by its size. */
    LARGEST_EMPTY_CUBIN = 2400,
    LARGEST_EMPTY_PTX = 80,
};

static int compare_codes(const void *left, const void *right)
{
    const struct device_code *a = left, *b = right;
    if (!a->ptx_version != !b->ptx_version)
        return a->ptx_version ? 1 : -1;
    if (a->arch != b->arch)
        return a->arch < b->arch ? -1 : 1;
    if (a->variant != b->variant)
        return a->variant - b->variant;
    return (int)a->ptx_version - (int)b->ptx_version;
}

static void add_code(struct fatbin_scan *scan, const struct code_header *header)
{
    struct device_code code = {.arch = header->arch};
    if (header->flags & (FLAG_ONE_ARCH | FLAG_FAMILY))
        code.variant = header->flags & FLAG_ONE_ARCH ? 'a' : 'f';
    if (header->kind == KIND_PTX)
        code.ptx_version = MAX(header->major * 10U + header->minor, 1U);
    uint64_t size = header->packed_size ? header->unpacked_size : header->size;
    scan->has_kernels |= size > (header->kind == KIND_PTX ? LARGEST_EMPTY_PTX : LARGEST_EMPTY_CUBIN);

    for (size_t i = 0; i < scan->code_count; i++)
        if (compare_codes(&scan->codes[i], &code) == 0)
            return;
    if (scan->code_count < FATBIN_MOST_CODES)
        scan->codes[scan->code_count++] = code;
}

static void read_container_header(struct fatbin_scan *scan)
{
    struct container_header header;
    memcpy(&header, scan->header, sizeof(header));
    scan->next += sizeof(header);
    if (header.size >= sizeof(struct code_header) && header.size < 4 * GIB)
        scan->container_end = scan->next + header.size;
}

static void read_code_header(struct fatbin_scan *scan)
{
    struct code_header header;
    memcpy(&header, scan->header, sizeof(header));
    uint64_t room = scan->container_end - scan->next;
    bool is_valid = header.format == CODE_FORMAT && header.header_size >= sizeof(header) &&
                    header.header_size <= room && header.size <= room - header.header_size;
    if (is_valid && (header.kind == KIND_PTX || header.kind == KIND_CUBIN))
        add_code(scan, &header);

    scan->next += is_valid ? header.header_size + header.size : sizeof(header);
    if (!is_valid || scan->container_end - scan->next < sizeof(header)) {
        scan->container_end = 0;
        scan->next = roundup(scan->next, 8);
    }
}

/* The first multiple of 8 at which the mark stands, or at which too few bytes are left to tell. */
static size_t find_mark(const uint8_t *data, size_t len)
{
    size_t at = 0;
    for (uint64_t word; len - at >= sizeof(word); at += sizeof(word)) {
        memcpy(&word, data + at, sizeof(word));
        if (word == container_mark)
            break;
    }
    return at;
}

void fatbin_scan(struct fatbin_scan *scan, struct bytes data)
{
    uint64_t start = scan->position;
    scan->position += data.len;
    while (scan->next + scan->header_len < scan->position) {
        if (!scan->container_end && !scan->header_len)
            scan->next += find_mark(data.data + (scan->next - start), scan->position - scan->next);

        size_t wanted = scan->container_end                         ? sizeof(struct code_header)
                        : scan->header_len < sizeof(container_mark) ? sizeof(container_mark)
                                                                    : sizeof(struct container_header);
        uint64_t from = scan->next + scan->header_len;
        size_t len = MIN(wanted - scan->header_len, scan->position - from);
        memcpy(scan->header + scan->header_len, data.data + (from - start), len);
        scan->header_len += len;
        if (scan->header_len < wanted)
            return;

        if (scan->container_end)
            read_code_header(scan);
        else if (wanted == sizeof(struct container_header))
            read_container_header(scan);
        else if (memcmp(scan->header, &container_mark, sizeof(container_mark)) == 0)
            continue;
        else
            scan->next += sizeof(container_mark);
        scan->header_len = 0;
    }
}

struct device_codes fatbin_codes(struct fatbin_scan *scan)
{
    struct device_codes codes = {scan->codes, scan->code_count};
    vec_sort(&codes, compare_codes);
    return codes;
}
