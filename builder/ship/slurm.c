#include "ship/job.h"

#include "base/process.h"
#include "base/text.h"
#include "recipe/catalog.h"
#include "ship/place.h"

#include <string.h>

/* Sites name GPUs as they like: "a100", "nvidia_h100_80gb_hbm3", "gpu-a100-40g". */
static bool names_wanted_gpu(struct arena *arena, const struct catalog *catalog, const struct target *target,
                             const char *name)
{
    struct strv words = strv_split(arena, name, "_-"), guesses = {};
    strv_add(arena, &guesses, strv_join(arena, &words, " "));
    strv_add_array(arena, &guesses, words.items);
    const char *capability = nullptr;
    vec_each(guess, &guesses)
        if (!capability && (*guess)[strspn(*guess, "0123456789. ")]) /* a bare number could be anything */
            capability = catalog_capability(catalog, *guess);
    return capability && strv_contains(&target->gpus, capability);
}

/* The node features (`format` "%f") or the types of GPU resource ("%G") that stand for the target's GPUs. */
static struct strv ask_sinfo(struct arena *arena, const struct target *target, const char *format)
{
    const struct catalog *catalog = catalog_load(arena);
    scoped_error struct error not_on_a_cluster = {};
    struct strv found = {};
    const char *output;
    if (!target->gpus.len ||
        !process_run(arena,
                     &(struct process){(const char *[]){"sinfo", "--noheader", "--format", format, nullptr}},
                     &output, &not_on_a_cluster))
        return found;
    struct strv names = strv_split(arena, output, ",:() \n");
    vec_each(name, &names)
        if (names_wanted_gpu(arena, catalog, target, *name))
            strv_add_unique(arena, &found, *name);
    strv_sort(&found);
    return found;
}

static void select_nodes(struct arena *arena, const struct target *target, struct buf *script)
{
    struct strv features = ask_sinfo(arena, target, "%f"), types = {};
    if (!features.len)
        types = ask_sinfo(arena, target, "%G");
    buf_printf(script, "#SBATCH --gres=gpu:%s%s1\n", types.len ? types.items[0] : "", types.len ? ":" : "");
    if (features.len)
        buf_printf(script, "#SBATCH --constraint=\"%s\"\n", strv_join(arena, &features, "|"));
    buf_printf(script, "\n# The image needs driver %s or later", target->driver);
    if (target->gpus.len)
        buf_printf(script, ", and a GPU of compute capability %s", strv_join(arena, &target->gpus, " or "));
    buf_add_text(script, ".\n");
    if (target->gpus.len && !features.len && !types.len)
        buf_add_text(script, "# `sinfo -o '%f %G'` lists your cluster's names for such nodes: add one as "
                             "--constraint or to --gres.\n");
}

/* What follows srun's own options. */
static bool choose_launcher(struct arena *arena, const struct job *job, const char **launcher,
                            struct error *err)
{
    bool with_pyxis = !job->engine || text_equal(job->engine, "pyxis") || text_equal(job->engine, "enroot");
    bool with_apptainer = !job->engine || text_equal(job->engine, "apptainer");
    if (!with_pyxis && !with_apptainer)
        return error_set(err, ERROR_USAGE, "for Slurm, --engine takes pyxis or apptainer, not `%s`",
                         job->engine);
    vec_each(place, &job->places) {
        const char *for_pyxis = with_pyxis ? place_for_pyxis(arena, *place) : nullptr;
        if (for_pyxis) /* the name lets the second step reuse what the first has unpacked */
            *launcher =
                arena_printf(arena,
                             "--container-image=%s \\\n        --container-name=\"cudabox-$SLURM_JOB_ID\" "
                             "--container-mounts=\"$PWD:$PWD\" --container-workdir=\"$PWD\"",
                             text_shell_quote(arena, for_pyxis));
        else if (with_apptainer && place_suits_apptainer(*place))
            *launcher = arena_printf(arena, "apptainer exec --nv %s", text_shell_quote(arena, *place));
        else
            continue;
        return true;
    }
    error_set(err, ERROR_USAGE, "the image is nowhere that %s can run it from",
              job->engine ? job->engine : "a Slurm job");
    return error_hint(
        err,
        "push it to a registry, or build or push it with --format %s; --image names a place that you know",
        !with_apptainer ? "squashfs"
        : !with_pyxis   ? "sif"
                        : "squashfs (for pyxis) or sif (for Apptainer)");
}

bool job_for_slurm(struct arena *arena, const struct job *job, const char **out, struct error *err)
{
    const char *launcher = nullptr;
    if (!choose_launcher(arena, job, &launcher, err))
        return false;
    scoped_buf struct buf script = {};
    buf_printf(&script, "#!/bin/sh\n#SBATCH --job-name=%s\n#SBATCH --nodes=%u\n", job_name(arena, job),
               job->nodes);
    select_nodes(arena, job->target, &script);
    buf_printf(
        &script,
        "\nset -eu\non_every_node() {\n"
        "    srun --ntasks=\"$SLURM_JOB_NUM_NODES\" --ntasks-per-node=1 --label \\\n        %s \"$@\"\n}\n\n"
        "on_every_node cudabox-check\n",
        launcher);
    if (job->command.len)
        buf_printf(&script, "on_every_node %s\n", text_shell_command(arena, &job->command));
    else
        buf_add_text(&script, "# Arguments to this script are a command to run once every node has passed.\n"
                              "if [ $# -gt 0 ]; then on_every_node \"$@\"; fi\n");
    *out = buf_to_text(&script, arena);
    return true;
}
