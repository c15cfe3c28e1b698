#include "resolve/pip/requirements.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* No line may reach uv as an option. Lines that include files are left out, so that no host's file is read.
 */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    struct recipe recipe = {.folder = "/nonexistent"};
    const char *text = arena_copy(arena, data, size);
    if (strstr(text, "-r") || strstr(text, "-c") || strstr(text, "-\\"))
        return 0;
    strv_add(arena, &recipe.pip, text);
    struct pip_requirements requirements;
    if (pip_requirements_read(arena, &recipe, &requirements, &err))
        vec_each(spec, &requirements.specs)
            if (**spec == '-' || strchr(*spec, '\n'))
                abort();
    return 0;
}
