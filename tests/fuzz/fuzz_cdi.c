#include "engine/cdi.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_as(const char *name, struct bytes text)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    struct strv devices = {};
    strv_add(arena, &devices, "0");
    json_t *spec;
    struct cdi_edits edits;
    text.data = (const uint8_t *)arena_copy(arena, text.data, text.len);
    if (!cdi_parse(arena, text, name, &spec, &err) || !cdi_edits(arena, spec, &devices, &edits, &err))
        return;
    vec_each(mount, &edits.mounts)
        if (*mount->target != '/' || (mount->kind == MOUNT_BIND && *mount->source != '/'))
            abort();
    vec_each(hook, &edits.hooks)
        if (*hook->path != '/')
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as("spec.yaml", (struct bytes){data, size});
    read_as("spec.json", (struct bytes){data, size});
    return 0;
}
