/* Engines: the ways to start a command in an image with the host's GPUs. To add one, write a file that
 * defines it and list it in engine.c. */
#pragma once

#include "engine/host.h"
#include "engine/sandbox.h"
#include "image/image.h"

/* One command in one image. It runs as the user, and the image's entrypoint is not put before it. */
struct launch {
    const struct image *image;
    struct host host;     /* at a glance */
    struct strv argv;     /* never empty */
    struct map env;       /* on top of the image's */
    struct mounts mounts; /* all MOUNT_BIND, with absolute paths */
    const char *folder;
    const char *home; /* in the image */

    bool with_gpus;
    struct strv gpus; /* indexes or UUIDs; empty for all */
    bool read_only, privileged;
    int input, output; /* descriptors; 0 for ours */
};

struct engine {
    const char *name;
    /* Whether it can be used here. Says what it found, or fails with what is missing. Contacts no daemon. */
    bool (*find)(struct arena *arena, const char **found, struct error *err);
    /* Gives the command the terminal and the signals, and waits for it. */
    bool (*run)(struct context *ctx, const struct launch *launch, int *status, struct error *err);
};

extern const struct engine engine_nvidia_cdi, engine_nvidia_runtime, engine_builtin, engine_podman,
    engine_docker, engine_enroot, engine_apptainer;
/* Ends with null. */
extern const struct engine *const engines[];

/* `name` may be null or "auto". "nvidia" gives one of its two forms. */
bool engine_choose(struct arena *arena, const char *name, bool with_gpus, const struct engine **out,
                   struct error *err);

/* Fills in all but the command, its mounts and its folder. `gpus` is "all", "none", a list, or null for all
 * that the host has and CUDA_VISIBLE_DEVICES allows. */
bool launch_prepare(struct arena *arena, const struct image *image, const char *gpus, struct launch *out,
                    struct error *err);
/* The image's variables with the launch's on top, and the same as "NAME=VALUE". */
struct map launch_environment(struct arena *arena, const struct launch *launch);
struct strv environment_list(struct arena *arena, const struct map *env);
/* For engines that cannot make the user's home in the image: the image's own HOME, or else /tmp. */
const char *launch_spare_home(const struct launch *launch);
/* The GPUs as NVIDIA_VISIBLE_DEVICES names them: "void" for none. */
const char *launch_visible_devices(struct arena *arena, const struct launch *launch);
/* The value of the --mount that Docker, podman and Apptainer take. */
const char *mount_option(struct arena *arena, const struct mount *mount);
/* Runs an engine's own program with the launch's streams. `env` is on top of ours, and may be null. */
bool launch_through(struct arena *arena, const struct launch *launch, const struct strv *argv,
                    const struct map *env, int *status, struct error *err);

/* For `find`: an engine's program on PATH. */
bool engine_find_program(struct arena *arena, const char *name, const char **path, struct error *err);
