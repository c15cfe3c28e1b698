#include "convert/wheel_record.h"

#include "base/text.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What was read survives being written and read again. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    struct map rows = record_parse(arena, arena_copy(arena, data, size));
    struct map again = record_parse(arena, (const char *)record_format(arena, &rows).data);
    map_each(row, &rows)
        if (!text_equal(row->value, map_get(&again, row->key)))
            abort();
    return 0;
}
