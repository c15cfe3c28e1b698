#include "format/jsonc.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_subsequence(struct bytes part, struct bytes whole)
{
    size_t found = 0;
    for (size_t i = 0; i < whole.len && found < part.len; i++)
        found += whole.data[i] == part.data[found];
    return found == part.len;
}

/* A merge only adds, and what it gives can be read again and needs no more. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    json_auto_t *wanted =
        json_pack("{s:i, s:[{s:s}, s], s:{s:[i]}}", "v", 1, "l", "name", "a", "b", "o", "n", 2);
    struct jsonc_merge merge = {"input", {data, size}, wanted};
    struct bytes once, twice;
    struct strv kept = {};
    if (!jsonc_merge(arena, &merge, &once, &kept, &err))
        return 0;
    bool only_adds = is_subsequence(merge.text, once);
    merge.text = once;
    if (!only_adds || !jsonc_merge(arena, &merge, &twice, &kept, &err) || twice.len != once.len)
        abort();
    return 0;
}
