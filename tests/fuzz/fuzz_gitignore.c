#include "format/gitignore.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    struct gitignore rules = {};
    gitignore_add(arena, &rules, "src", arena_copy(arena, data, size));
    gitignore_matches(&rules, "src/a/a/a/a/b.o", false);
    gitignore_matches(&rules, "src/build", true);
    if (gitignore_matches(&rules, "src2/a", true)) /* rules reach nothing beside their folder */
        abort();
    return 0;
}
