#include "cli/on.h"

#include "engine/survey.h"

bool on_open(struct context *ctx, const struct arguments *args, struct server **out, struct error *err)
{
    const char *on = arguments_value(args, "on"), *srun = arguments_value(args, "srun");
    *out = nullptr;
    if (on || !srun)
        return !on || server_open(ctx, on, srun, out, err);
    error_set(err, ERROR_USAGE, "--srun needs --on");
    return error_hint(err, "on the cluster itself, put srun first: `srun %s cudabox …`", srun);
}

bool on_survey(struct context *ctx, const struct arguments *args, json_t **report, struct error *err)
{
    struct server *server;
    if (!on_open(ctx, args, &server, err))
        return false;
    if (server)
        return server_survey(server, report, err);
    *report = survey_host(ctx->arena);
    return true;
}
