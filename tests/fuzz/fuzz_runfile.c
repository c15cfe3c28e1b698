#include "base/path.h"
#include "base/text.h"
#include "format/nvidia_archive.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* libarchive reserves what a cpio header claims, and copes with a refusal. It is never fed that much. */
const char *__asan_default_options(void); // NOLINT(bugprone-reserved-identifier,cert-dcl*)
const char *__asan_default_options(void)  // NOLINT(bugprone-reserved-identifier,cert-dcl*)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=1024";
}

#define MOST_BYTES_READ (4 * MIB)

/* No path may leave the toolkit's folder. */
static bool visit(void *state, const struct tar_entry *entry, struct reader *data, struct error *err)
{
    if (!text_equal(path_in_image(state, entry->path), entry->path))
        abort();
    nvidia_library_version(entry, "libcudart");
    return !data || (entry->size <= MOST_BYTES_READ && reader_copy(data, entry->size, nullptr, err));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    scoped_reader struct reader *file = reader_from_bytes((struct bytes){data, size});
    nvidia_archive_read(file, visit, arena, &err);
    return 0;
}
