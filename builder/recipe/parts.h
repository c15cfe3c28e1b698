/* How NVIDIA's own distribution divides into parts, from images/nvidia.json. A part is a component, "cudart",
 * "cudnn", or a library that only others need. */
#pragma once

#include "base/json.h"

struct part {
    const char *name;
    const char *from; /* the first toolkit that has it; null if all do */
    struct strv
        archives;      /* as manifests name them: the first has the part itself, and others may be absent */
    struct strv needs; /* other parts */
    /* Shell patterns for paths as format/nvidia_archive.h gives them. `programs` get a link in bin/. */
    struct strv files, except, programs;
};

/* `archives` is empty if NVIDIA's distribution has no such part. */
struct part part_load(struct arena *arena, const char *name);
bool part_has_file(const struct part *part, const char *path);
bool part_has_program(const struct part *part, const char *path);
