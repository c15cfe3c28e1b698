/* The agent's commands, in place of cli/commands.c. Only remote/server.c calls them. None reaches the network
 * or the solver, so the agent is small and links statically. IMAGE is an OCI layout with a tag. */
#include "remote/agent.h"

#include "base/cache_prune.h"
#include "cli/launch.h"
#include "engine/check.h"
#include "engine/survey.h"

#include <stdio.h>
#include <unistd.h>

static bool print_answer(const json_t *answer)
{
    fputs(AGENT_ANSWER, stdout);
    json_print(answer);
    return true;
}

static bool serve(struct context *ctx, struct arguments *args, struct error *err)
{
    (void)args;
    agent_serve(ctx);
    return cache_trim(ctx, err);
}

static bool survey(struct context *ctx, struct arguments *args, struct error *err)
{
    (void)args, (void)err;
    return print_answer(survey_host(ctx->arena));
}

static bool run(struct context *ctx, struct arguments *args, struct error *err)
{
    struct image image;
    if (!image_read_layout(ctx, args->operands.items[0], HOST_ARCH, &image, err))
        return false;
    image.name = arguments_value(args, "name");
    return launch_here(ctx, args, &image, err);
}

static bool suite(struct context *ctx, struct arguments *args, struct error *err)
{
    const struct check_options options = {
        .engine = arguments_value(args, "engine"),
        .gpus = arguments_value(args, "gpus"),
        .only = arguments_value(args, "only"),
        .table = arguments_has(args, "table") ? STDERR_FILENO : 0,
    };
    struct image image;
    json_t *report = nullptr;
    if (image_read_layout(ctx, args->operands.items[0], HOST_ARCH, &image, err) &&
        check_run_suite(ctx, &image, &options, &report, err))
        error_clear(err);
    json_auto_t *answer = json_pack("{s:O*, s:i, s:s*, s:s*}", "report", report, "kind", (int)err->kind,
                                    "cause", err->cause, "hint", err->hint);
    return print_answer(answer);
}

static const struct option_spec options[] = {
    LAUNCH_OPTIONS,
    {"name", 0, "NAME", "what messages call the image"},
    {"only", 0, "LIST", "run only these checks"},
    {"table", 0, nullptr, "print the suite's table on stderr"},
    {},
};

const struct command *const commands[] = {
    &(const struct command){"serve", "", .summary = "answer cudabox on stdin and stdout", .run = serve},
    &(const struct command){"survey", "", .summary = "describe this host", .run = survey},
    &(const struct command){"run", "IMAGE", 1, 1, true, "run a command in an image", options, run},
    &(const struct command){"suite", "IMAGE", 1, 1, false, "run the GPU suite in an image", options, suite},
    nullptr,
};
