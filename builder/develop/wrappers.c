#include "develop/wrappers.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "image/image.h"

#include <errno.h>
#include <unistd.h>

/* In images/ide/bin/. Each calls `here` or `run`. */
static const char *const wrappers[] = {"cmake", "compile", "compile-host", "cuda-gdb",
                                       "g++",   "gcc",     "gdb",          "nvcc"};

static bool write_runner(struct arena *arena, const char *path, const char *first, const struct strv *command,
                         struct error *err)
{
    const char *script =
        arena_printf(arena, "#!/bin/sh\n[ -z \"$" IN_CONTAINER "\" ] || exec \"$@\"\n%sexec %s -- \"$@\"\n",
                     first, text_shell_command(arena, command));
    return file_write(path, text_bytes(script), 0777, err);
}

static bool write_runners(struct arena *arena, const struct ide_order *order, const char *bin,
                          struct error *err)
{
    const char *program = file_real_path(arena, OWN_PROGRAM);
    struct strv here = {}, there = {};
    strv_add(arena, &here, program, "env", order->env->folder);
    strv_add(arena, &there, program, "run", order->env->origin);
    strv_add_array(arena, &there, order->on.items);
    const char *to_project = arena_printf(arena, "cd %s || exit\n", text_shell_quote(arena, order->folder));
    return write_runner(arena, path_join(arena, bin, "here"), "", &here, err) &&
           write_runner(arena, path_join(arena, bin, "run"), order->on.len ? to_project : "",
                        order->on.len ? &there : &here, err);
}

bool wrappers_write(struct arena *arena, const struct ide_order *order, struct error *err)
{
    const char *folder = path_join(arena, order->folder, WRAPPERS_FOLDER),
               *bin = path_join(arena, folder, "bin");
    for (size_t i = 0; i < ARRAY_LEN(wrappers); i++)
        if (!file_write(path_join(arena, bin, wrappers[i]),
                        embedded_file(path_join(arena, "ide/bin", wrappers[i])), 0777, err))
            return false;
    const char *link = path_join(arena, folder, "cuda");
    unlink(link);
    if (symlink(path_join(arena, order->env->folder, IMAGE_CUDA), link) != 0)
        return error_errno(err, errno, "cannot create `%s`", link);
    return file_write(path_join(arena, folder, ".gitignore"), text_bytes("*\n"), 0666, err) &&
           write_runners(arena, order, bin, err);
}
