#include "resolve/apt/relation.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The first line is a relation. The next three are versions, whose order must be a consistent one. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    struct strv lines = strv_split(arena, arena_copy(arena, data, size), "\n");
    struct apt_relation relation;
    if (lines.len < 4)
        return 0;
    const char *a = lines.items[1], *b = lines.items[2], *c = lines.items[3];
    if (apt_relation_parse(arena, lines.items[0], &relation))
        apt_relation_accepts(&relation, a);
    int ab = apt_version_compare(a, b), ba = apt_version_compare(b, a);
    if (apt_version_compare(a, a) != 0 || (ab < 0) != (ba > 0) ||
        (ab <= 0 && apt_version_compare(b, c) <= 0 && apt_version_compare(a, c) > 0))
        abort();
    return 0;
}
