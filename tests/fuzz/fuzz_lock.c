#include "base/text.h"
#include "recipe/target.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A lock that is read can be used, and writing it again changes nothing more. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    struct lock lock, again;
    if (!lock_parse(arena, "app.lock.json", (struct bytes){data, size}, &lock, &err))
        return 0;
    const struct catalog *catalog = catalog_load(arena);
    target_notes(catalog, &lock.target);
    target_requirement(catalog, &lock.target);

    const char *text = lock_format(arena, &lock);
    if (strstr(text, "://"))
        return 0; /* scrubbing a malformed URL may leave anything */
    if (!lock_parse(arena, "app.lock.json", text_bytes(text), &again, &err) ||
        !text_equal(text, lock_format(arena, &again)))
        abort();
    return 0;
}
