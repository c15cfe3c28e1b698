#include "format/dockerignore.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The first line is a path and the rest a .dockerignore. A folder that is passed over must hide nothing. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    const char *text = arena_copy(arena, data, size), *file = strchrnul(text, '\n');
    struct dockerignore ignore = dockerignore_parse(arena, file);
    struct strv path = strv_split(arena, arena_copy(arena, text, file - text), "/");
    struct strv folder = {path.items, path.len / 2};
    if (dockerignore_excludes(&ignore, &folder) && !dockerignore_may_restore(&ignore, &folder) &&
        !dockerignore_excludes(&ignore, &path))
        abort();
    return 0;
}
