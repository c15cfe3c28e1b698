/* What a target's driver floor means for solvers, engines and the report. */
#include "recipe/target.h"

const char *target_cuda(const struct catalog *catalog, const struct target *target)
{
    const struct toolkit_release *supported = catalog_driver_toolkit(catalog, target->driver);
    return supported && version_compare(supported->version, target->toolkit) > 0 ? supported->version
                                                                                 : target->toolkit;
}

/* A comma means "and". The `cuda` clause adds nothing to the other, but it is the one that tools look for. */
const char *target_requirement(const struct catalog *catalog, const struct target *target)
{
    const struct toolkit_release *supported = catalog_driver_toolkit(catalog, target->driver);
    return arena_printf(catalog->arena, "cuda>=%s,driver>=%s",
                        supported ? supported->version : target->toolkit, target->driver);
}

static void note_compat(struct arena *arena, const struct target *target,
                        const struct toolkit_release *toolkit, struct strv *notes)
{
    vec_push(arena, notes,
             arena_printf(
                 arena,
                 "On drivers from %s to below %s, the image relies on the forward-compatibility driver. "
                 "nvidia-container-toolkit and the builtin engine switch it on; Apptainer's --nv, GKE and "
                 "runners that skip CDI hooks do not, and GeForce and Titan cards refuse it (error 804). "
                 "There the oldest driver is %s.",
                 target->driver, toolkit->driver, toolkit->floor));
}

struct strv target_notes(const struct catalog *catalog, const struct target *target)
{
    struct arena *arena = catalog->arena;
    struct strv notes = {};
    const struct toolkit_release *toolkit = catalog_toolkit(catalog, target->toolkit);
    if (toolkit->is_guess)
        vec_push(
            arena, &notes,
            arena_printf(arena,
                         "Toolkit %s is newer than this cudabox's tables, so the driver and the GPUs that it "
                         "needs are assumed. `cudabox check` on a GPU settles it.",
                         toolkit->version));
    if (strv_contains(&target->components, "nvcc") && !toolkit_has_host_compiler(toolkit))
        vec_push(arena, &notes,
                 arena_printf(arena,
                              "No host compiler is added for nvcc %s: it needs GCC %s or older, which is no "
                              "longer packaged. To compile, give a `base` that has one, as docker://REF.",
                              toolkit->version, toolkit->gcc));
    if (driver_meets(target->driver, toolkit->driver))
        return notes;
    if (target->compat)
        note_compat(arena, target, toolkit, &notes);
    else
        vec_push(arena, &notes,
                 arena_printf(
                     arena,
                     "On drivers from %s to below %s, toolkit %s runs by minor-version compatibility: native "
                     "code works, but newer PTX, such as this toolkit and its NVRTC write, will not compile "
                     "(error 222), and calls that need the newer driver fail (error 36).",
                     target->driver, toolkit->driver, toolkit->version));
    return notes;
}
