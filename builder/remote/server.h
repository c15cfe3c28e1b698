/* `--on HOST`: a server that has only sshd and the driver. cudabox sends its agent, the layers that are
 * missing and the working folder, and later only what has changed. */
#pragma once

#include "engine/check.h"
#include "remote/relay.h"

struct server;

/* `on` is as ssh_parse takes it; a folder in it is where everything is kept there. `srun` is null, or srun's
 * options as a shell would split them: commands then run in a Slurm job. It lasts as long as the context. */
bool server_open(struct context *ctx, const char *on, const char *srun, struct server **out,
                 struct error *err);

/* The report of engine/survey.h. */
bool server_survey(struct server *server, json_t **report, struct error *err);
/* As check_run_suite. */
bool server_check(struct server *server, const struct image *image, const struct check_options *options,
                  json_t **report, struct error *err);

struct server_command {
    struct strv arguments; /* of `cudabox run`, but for its target */
    struct strv env;       /* "NAME=VALUE", for `--env NAME` to find */
    const char *folder;    /* the working folder here; null to send none */
    struct strv wanted;    /* as for sync_open */
};

bool server_run(struct server *server, const struct image *image, const struct server_command *command,
                int *status, struct error *err);
