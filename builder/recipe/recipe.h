/* A recipe, read and checked. Names are in their canonical case, and defaults that need no table are filled
 * in. */
#pragma once

#include "base/json.h"

struct run_step {
    const char *sh;
    bool limits_inputs; /* else the step sees all of `files` */
    struct strv inputs;
};

struct recipe {
    const char *path, *folder; /* the file as the user named it, and the absolute folder that it is in */
    /* What the user wrote, in one canonical form and with no credential: it goes into the image. */
    json_t *document;

    const char *name, *arch, *base;
    const char *driver, *toolkit, *toolkit_from; /* Null if not given */
    const char *as_of; /* YYYY-MM-DD, which includes that whole day in UTC; null if not given */
    const char *cudnn; /* Null for none, "" for the newest that fits */
    /* Where `toolkit` or `cudnn` names a runfile or an archive: its path or URL as typed. The field above
     * then holds the version in the file's name, and is null or "" if that has none. */
    const char *toolkit_file, *cudnn_file;
    const char *cudnn_toolkit; /* the prefix of the toolkits that `cudnn_file` is named for, or null */
    bool compat, bytecode;
    struct strv gpus;                              /* as catalog_gpu_name spells them */
    struct strv components;                        /* with those of `flavor`, sorted */
    struct strv apt, conda, pip, channels, accept; /* URLs in them keep their credentials: see url_scrub */
    VEC(struct run_step) run;

    struct map files;         /* path in the image, as path_in_image gives it → path on the host, absolute */
    const struct map *copies; /* see recipe_use_copies; null for a recipe that the user named */
    struct map env, labels;
    const char *workdir, *user;
    struct strv entrypoint, cmd;
};

bool recipe_load(struct arena *arena, const char *path, struct recipe *out, struct error *err);
/* The same from memory, as if `text` stood at `path`. */
bool recipe_parse(struct arena *arena, const char *path, struct bytes text, struct recipe *out,
                  struct error *err);

/* What a recipe may hold, in the order of `document`. */
struct strv recipe_keys(struct arena *arena);
/* Ends with null. */
extern const char *const recipe_components[];
