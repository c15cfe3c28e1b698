#include "cli/command.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "build/open.h"
#include "cli/launch.h"
#include "cli/on.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void forward_variable(struct arena *arena, const char *name, struct server_command *command)
{
    if (getenv(name))
        strv_add(arena, &command->env, arena_printf(arena, "%s=%s", name, getenv(name)));
}

/* `--env NAME` travels in the agent's environment, since the server's other users can read a command line.
 * Not so the variables that would steer the agent itself, which hold no secret. */
static void forward_env_option(struct arena *arena, const char *text, struct server_command *command)
{
    static const char *const agents_own[] = {"HOME", "PATH", "TMPDIR", "XDG_*", "LD_*", "CUDABOX_*", nullptr};
    if (*text && !strchr(text, '=')) {
        const char *value = getenv(text);
        if (!value)
            return;
        if (text_matches_any(text, agents_own))
            text = arena_printf(arena, "%s=%s", text, value);
        else
            forward_variable(arena, text, command);
    }
    strv_add(arena, &command->arguments, "--env", text);
}

static void forward_options(struct arena *arena, const struct arguments *args, struct server_command *command)
{
    static const struct option_spec options[] = {LAUNCH_OPTIONS, {}};
    for (const struct option_spec *option = options; option->name; option++) {
        const char *flag = arena_printf(arena, "--%s", option->name);
        struct strv values = arguments_values(args, option->name);
        if (!option->value && arguments_has(args, option->name))
            strv_add(arena, &command->arguments, flag);
        vec_each(value, &values) {
            if (text_equal(option->name, "env"))
                forward_env_option(arena, *value, command);
            else
                strv_add(arena, &command->arguments, flag, *value);
        }
    }
    for (const char *const *name = (const char *[]){"TERM", "COLORTERM", "NO_COLOR", nullptr}; *name; name++)
        forward_variable(arena, *name, command);
    strv_add(arena, &command->arguments, arguments_has(args, "quiet") ? "--quiet" : nullptr);
}

static bool holds_home(struct arena *arena, const char *folder)
{
    const char *home = getenv("HOME");
    const char *real = home ? file_real_path(arena, home) : nullptr;
    return text_equal(folder, "/") || (real && path_is_within(real, folder));
}

static bool run_there(struct context *ctx, struct arguments *args, struct server *server,
                      const struct image *image, struct error *err)
{
    const char *here = file_real_path(ctx->arena, ".");
    if (!here)
        return error_errno(err, errno, "cannot tell the current folder");
    struct server_command command = {.folder = here, .wanted = arguments_values(args, "sync")};
    if (holds_home(ctx->arena, here)) {
        ui_warn(ctx->ui, "this folder holds your whole home, so it is not sent; run from a project's folder");
        command.folder = nullptr;
    }
    /* The same path as here, so that compilers' messages and debuggers' file names fit the editor's. */
    strv_add(ctx->arena, &command.arguments, "--at", launch_place_for(here));
    forward_options(ctx->arena, args, &command);
    strv_add(ctx->arena, &command.arguments, "--");
    strv_add_array(ctx->arena, &command.arguments, args->command.items);
    return server_run(server, image, &command, &args->status, err);
}

static bool run(struct context *ctx, struct arguments *args, struct error *err)
{
    struct image image;
    struct server *server;
    if (!open_image(ctx, args->operands.items[0], &image, err) || !on_open(ctx, args, &server, err))
        return false;
    return server ? run_there(ctx, args, server, &image, err) : launch_here(ctx, args, &image, err);
}

const struct command run_command = {
    .name = "run",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .takes_command = true,
    .summary = "run a command or a shell in an image, with the GPUs and the current folder",
    .options =
        (const struct option_spec[]){
            LAUNCH_OPTIONS,
            ON_OPTIONS,
            {"sync", 0, "PATTERN", "with --on, send and fetch these files although .gitignore names them"},
            {},
        },
    .run = run,
};
