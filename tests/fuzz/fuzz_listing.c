/* A server's list of its files, none of which may lead out of the working folder or into .git. */
#include "remote/listing.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    struct listing listing;
    if (!listing_unpack(arena, &(struct unpack){{data, size}}, &listing, &err))
        return 0;
    map_each(entry, &listing.items) {
        const char *framed = arena_printf(arena, "/%s/", entry->key);
        if (strstr(framed, "//") || strstr(framed, "/../") || strstr(framed, "/.git/"))
            abort();
    }
    return 0;
}
