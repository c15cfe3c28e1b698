/* Container Device Interface specs, in which nvidia-container-toolkit says what a container needs of the
 * host. */
#pragma once

#include "base/json.h"
#include "engine/sandbox.h"

#define CDI_KIND "nvidia.com/gpu"

struct cdi_edits {
    struct mounts mounts; /* devices too */
    struct hooks hooks;   /* those that run before the command starts */
    struct map env;
};

/* The host's spec for CDI_KIND, YAML or JSON, or null. Files that cannot be read may be anyone's, and are
 * passed over. */
const char *cdi_find(struct arena *arena, json_t **spec);
/* `name` is for errors. */
bool cdi_parse(struct arena *arena, struct bytes text, const char *name, json_t **spec, struct error *err);
/* The edits for the named devices. */
bool cdi_edits(struct arena *arena, const json_t *spec, const struct strv *devices, struct cdi_edits *out,
               struct error *err);
