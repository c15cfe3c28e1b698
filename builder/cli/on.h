/* --on and --srun, which several commands take. */
#pragma once

#include "cli/command.h"
#include "remote/server.h"

// clang-format off
#define ON_OPTIONS \
    {"on", 0, "HOST", "use this server, through ssh; ssh://HOST/DIR also says where its files go"}, \
    {"srun", 0, "OPTIONS", "with --on, do it in a Slurm job, started with these options"}
// clang-format on

/* `*out` is null without --on. */
bool on_open(struct context *ctx, const struct arguments *args, struct server **out, struct error *err);
/* engine/survey.h's report, of the server or else of this host. */
bool on_survey(struct context *ctx, const struct arguments *args, json_t **report, struct error *err);
