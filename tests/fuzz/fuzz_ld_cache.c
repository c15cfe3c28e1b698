/* Whatever is read from a loader cache must survive being written and read again. */
#include "base/buf.h"
#include "base/text.h"
#include "format/ld_cache.h"

#include <elf.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_buf struct buf cache = {};
    buf_add(&cache, data, size);
    struct map paths = ld_cache_decode(arena, buf_bytes(&cache), EM_X86_64);

    struct ld_cache_entries entries = {};
    map_each(path, &paths)
        vec_push(arena, &entries, (struct ld_cache_entry){path->key, path->value, EM_X86_64});
    struct map again = ld_cache_decode(arena, ld_cache_encode(arena, &entries), EM_X86_64);
    map_each(path, &paths)
        if (!text_equal(map_get(&again, path->key), path->value))
            abort();
    return 0;
}
