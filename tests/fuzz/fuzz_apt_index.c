#include "resolve/apt/choose.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Reads the input as a Release file's list and as a Packages file, whose essential packages it then solves.
 */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    apt_release_find(&(struct apt_release){.files = arena_copy(arena, data, size)},
                     "main/binary-amd64/Packages", &(struct apt_listed_file){});

    scoped_reader struct reader *text = reader_from_bytes((struct bytes){data, size});
    scoped_buf struct buf compact = {};
    scoped_error struct error err = {};
    if (!apt_index_compact(text, &compact, &err))
        return 0;
    struct apt_index index = {"debian", {.snapshot = "20250520T000000Z"}, .compact = buf_bytes(&compact)};
    const struct apt_request request = {"bookworm", "amd64", .essential = true};
    if (!apt_choose(arena, &(struct apt_indexes){&index, 1}, &request, &(struct packages){}, &err) &&
        !err.cause)
        abort();
    return 0;
}
