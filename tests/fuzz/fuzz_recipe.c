#include "base/text.h"
#include "recipe/target.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The document that goes into an image must be a recipe again, and ask for the same packages. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    struct recipe recipe, again;
    if (!recipe_parse(arena, "/app.json", (struct bytes){data, size}, &recipe, &err))
        return 0;
    struct target_choices choices;
    target_choices(catalog_load(arena), &recipe, &choices, &err);

    const char *document = json_compact(arena, recipe.document);
    if (strstr(document, "://"))
        return 0; /* scrubbing a malformed URL may leave anything */
    if (!recipe_parse(arena, "/app.json", text_bytes(document), &again, &err))
        abort();
    struct sha256 first = lock_request(&recipe), second = lock_request(&again);
    if (!sha256_equal(&first, &second))
        abort();
    return 0;
}
