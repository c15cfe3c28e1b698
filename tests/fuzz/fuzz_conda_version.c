#include "base/vec.h"
#include "format/conda_version.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Three versions, a line each, whose order must be a consistent one. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    struct strv lines = strv_split(arena, arena_copy(arena, data, size), "\n");
    if (lines.len < 3)
        return 0;
    const struct conda_version *a = conda_version_parse(arena, lines.items[0]),
                               *b = conda_version_parse(arena, lines.items[1]),
                               *c = conda_version_parse(arena, lines.items[2]);
    if (!a || !b || !c)
        return 0;
    int ab = conda_version_compare(a, b), ba = conda_version_compare(b, a);
    conda_version_starts_with(b, c);
    if (conda_version_compare(a, a) != 0 || !conda_version_starts_with(a, a) || (ab < 0) != (ba > 0) ||
        (ab <= 0 && conda_version_compare(b, c) <= 0 && conda_version_compare(a, c) > 0))
        abort();
    return 0;
}
