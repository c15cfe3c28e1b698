/* Environments: a target's toolkit and packages in a folder on the host, to be used with no container. The
 * folder stands for the image's root. Its files are read-only links to one copy per package. */
#pragma once

#include "base/context.h"
#include "base/json.h"

struct env {
    const char *name, *folder;
    const char *origin;  /* the target that it was made from */
    const char *toolkit; /* Null if the image does not say */
    const char *key;     /* of its contents */
    struct map variables;
};

struct envs {
    struct env *items;
    size_t len, cap;
};

struct env_options {
    const char *folder; /* Null for one among the user's own */
    bool force;         /* makes it again, whatever was changed in it */
};

/* `target` is a TARGET, whose environment is made unless it is current. Or it names one that exists: by its
 * folder, its name or its toolkit's version. */
bool env_open(struct context *ctx, const char *target, const struct env_options *options, struct env *out,
              struct error *err);
/* The user's own, and the one in use. */
bool env_list(struct arena *arena, struct envs *out, struct error *err);
/* A new reference. */
json_t *env_to_json(const struct env *env);
