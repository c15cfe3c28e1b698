#include "assemble/shell/shell.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A script that cannot be followed must leave the variables as they were. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    struct shell *shell = shell_new(arena, tree_new(arena));
    shell_export(shell, "CONDA_PREFIX", "/opt/conda");
    const char *obstacle = shell_follow(shell, arena_copy(arena, data, size), &(struct strv){});
    if (obstacle && shell_exported(shell).entries.len != 1)
        abort();
    return 0;
}
