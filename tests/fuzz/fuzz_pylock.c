#include "resolve/pip/pylock.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* uv's answer: TOML, then a NUL and the same as a requirements file. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    const char *text = arena_copy(arena, data, size);
    const struct pip_requirements requirements = {&(struct recipe){.folder = "/nonexistent"}};
    const struct pylock pylock = {&requirements, "https://index.example/simple", text,
                                  text + MIN(strlen(text) + 1, size)};
    struct packages packages = {};
    if (pylock_read(arena, &pylock, &packages, &err))
        vec_each(package, &packages)
            if (!package->name || !package->details || (package->source && !package->version))
                abort();
    return 0;
}
