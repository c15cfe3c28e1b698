#include "format/matchspec.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A spec, a version and a build, a line each. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    struct strv lines = strv_split(arena, arena_copy(arena, data, size), "\n");
    struct matchspec spec;
    if (lines.len < 3 || !matchspec_parse(arena, lines.items[0], &spec, &err))
        return 0;
    if (!*spec.name)
        abort();
    const struct conda_record record = {spec.name, lines.items[1], lines.items[2], .subdir = "linux-64"};
    const struct conda_version *version = conda_version_parse(arena, record.version);
    if (version)
        matchspec_admits_version(&spec, record.version, version);
    matchspec_admits_build(&spec, &record);
    return 0;
}
