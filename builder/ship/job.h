/* Job files for schedulers. Each runs cudabox-check on every node that it is given, then the user's command.
 */
#pragma once

#include "image/image.h"
#include "recipe/lock.h"

struct job {
    const struct image *image;
    const struct target *target;
    struct strv places; /* as in place.h; the first that the scheduler can use is taken */
    const char *engine; /* for Slurm, "pyxis" or "apptainer"; null to go by the place */
    unsigned nodes;
    struct strv command; /* empty to run only the checks */
};

/* An sbatch script. Where `sinfo` answers, it selects nodes by this cluster's own names for the target's
 * GPUs. */
bool job_for_slurm(struct arena *arena, const struct job *job, const char **out, struct error *err);
/* A Job in YAML. It selects nodes by the labels of NVIDIA's GPU Feature Discovery. */
bool job_for_kubernetes(struct arena *arena, const struct job *job, const char **out, struct error *err);

/* The image's name, as schedulers take it. */
const char *job_name(struct arena *arena, const struct job *job);
