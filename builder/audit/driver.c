/* Whether the image's CUDA runs on the oldest driver, and whether it is the host's libcuda that will load. */
#include "audit/search.h"

#include "base/path.h"
#include "base/text.h"

#include <string.h>

/* NVIDIA's stubs are under 200 kB, and its real libraries over 1 MB. */
#define LARGEST_STUB (512 * KIB)

static const char *upgrade_hint(const struct audit *audit, const struct toolkit_release *needed)
{
    const struct toolkit_release *supported = catalog_driver_toolkit(audit->catalog, audit->driver);
    return arena_printf(audit->arena, "use driver %s or newer, or build for CUDA %s%s", needed->floor,
                        supported ? supported->version : "that is as old as the driver",
                        needed->compat_floor && !audit->compat &&
                                driver_meets(audit->driver, needed->compat_floor)
                            ? ", or set `compat` if the GPUs are data-centre cards"
                            : "");
}

static bool runs_on_driver(const struct audit *audit, const struct toolkit_release *release)
{
    if (driver_meets(audit->driver, release->floor))
        return true;
    const struct toolkit_release *compat = audit->compat ? audit->toolkit : nullptr;
    return compat && compat->compat_floor && driver_meets(audit->driver, compat->compat_floor) &&
           version_field(release->version, 0) <= version_field(compat->version, 0);
}

static void check_floor(const struct audit *audit, struct check *check, const struct toolkit_release *release,
                        const char *file)
{
    if (!runs_on_driver(audit, release))
        check_report(audit, check, SEVERITY_ERROR, "driver-too-old",
                     arena_printf(audit->arena, "cuda-%u", version_field(release->version, 0)), file,
                     arena_printf(audit->arena, "%s is CUDA %s, which does not run on driver %s (error 35)",
                                  file, release->version, audit->driver),
                     upgrade_hint(audit, release));
}

/* A wheel may bring a runtime of its own. Its soname tells the major version, and before 11 the minor. */
static void check_runtimes(const struct audit *audit, struct check *check)
{
    vec_each(object, &audit->objects) {
        const char *version = text_after((*object)->name, "libcudart.so.");
        if (!version || !(*object)->needed_first || !version_is_valid(version))
            continue;
        const struct toolkit_release *release =
            catalog_toolkit(audit->catalog, arena_printf(audit->arena, "%u.%u", version_field(version, 0),
                                                         version_field(version, 1)));
        if (release && audit->toolkit && version_field(version, 0) >= 11 &&
            version_field(version, 0) == version_field(audit->toolkit->version, 0))
            release = audit->toolkit;
        if (release)
            check_floor(audit, check, release, (*object)->path);
    }
}

static void check_toolkit(const struct audit *audit, struct check *check)
{
    const struct toolkit_release *toolkit = audit->toolkit;
    if (!check->findings.len)
        check_floor(audit, check, toolkit, "/" IMAGE_CUDA);
    if (!check->findings.len && !audit->compat && !driver_meets(audit->driver, toolkit->driver))
        check_report(
            audit, check, SEVERITY_NOTE, "minor-version", toolkit->version, "/" IMAGE_CUDA,
            arena_printf(
                audit->arena,
                "on driver %s, CUDA %s runs native code, but its newer PTX will not compile (error 222)",
                audit->driver, toolkit->version),
            arena_printf(audit->arena, "driver %s lifts that limit", toolkit->driver));
}

static void check_gpus(const struct audit *audit, struct check *check)
{
    vec_each(gpu, &audit->gpus) {
        const struct gpu_class *class = catalog_gpu_class(audit->catalog, *gpu);
        const char *sm = capability_sm(audit->arena, *gpu);
        if (class && class->last_driver &&
            version_field(audit->driver, 0) > version_field(class->last_driver, 0))
            check_report(audit, check, SEVERITY_ERROR, "driver-too-new", sm, nullptr,
                         arena_printf(audit->arena, "driver %s no longer supports %s", audit->driver, sm),
                         arena_printf(audit->arena, "the last branch that does is %s", class->last_driver));
    }
}

static void report_libcuda(const struct audit *audit, struct check *check, const struct loaded *found)
{
    const struct object *object = found->object;
    struct finding finding = {SEVERITY_ERROR, "driver-in-image", object->name, found->path};
    const char *folder = path_parent(audit->arena, found->path), *effect;
    if (strstr(object->path, "compat")) {
        finding.kind = "compat-on-path";
        effect = "the forward-compatibility driver, which fails under a newer driver (error 803) and on "
                 "GeForce cards (error 804)";
        finding.hint = arena_printf(
            audit->arena, "take %s off the loader's path; the container runtime adds it where it is needed",
            folder);
    } else if (object->size <= LARGEST_STUB) {
        finding.kind = "stub-on-path";
        effect = "a stub that is only for linking (error 34)";
        finding.hint = arena_printf(
            audit->arena, "take %s off the loader's path; LIBRARY_PATH is the variable for linking", folder);
    } else {
        effect = "a driver library, which fails on any host whose driver differs (error 803)";
        finding.hint = "leave the driver out of the image: the container runtime brings the host's";
    }
    finding.message = arena_printf(audit->arena, "the loader finds %s, %s", found->path, effect);
    vec_push(audit->arena, &check->findings, finding);
}

static void check_libcuda_from(const struct audit *audit, struct check *check, const struct loaded *asker)
{
    static const char *const names[] = {"libcuda.so.1", "libcuda.so", "libnvidia-ml.so.1"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        const struct loaded *found = search_library(audit, asker, names[i]);
        if (found)
            report_libcuda(audit, check, found);
    }
}

/* Container runtimes run ldconfig, which makes the link that a stub's folder lacks. */
static void check_configured_folders(const struct audit *audit, struct check *check)
{
    vec_each(folder, &audit->ld_folders) {
        struct nodes files = tree_children(audit->arena, tree_find(audit->tree, *folder));
        vec_each(file, &files) {
            const char *path = path_join(audit->arena, *folder, path_name((*file)->path));
            struct object *object =
                text_starts_with(path_name(path), "libcuda.so") ? audit_object(audit, path) : nullptr;
            if (object)
                report_libcuda(audit, check, &(struct loaded){object, path});
        }
    }
}

void check_driver(const struct audit *audit, struct check *check)
{
    if (audit->driver) {
        check_runtimes(audit, check);
        if (audit->toolkit)
            check_toolkit(audit, check);
        check_gpus(audit, check);
        check->detail =
            arena_printf(audit->arena, "runs on driver %s%s, and the host's libcuda is the one that loads",
                         audit->driver, audit->compat ? " with forward compatibility" : "");
    } else {
        check->skipped = "the image names no CUDA version; --driver gives one to check";
    }

    check_libcuda_from(audit, check, nullptr);
    check_configured_folders(audit, check);
    vec_each(object, &audit->objects)
        if ((*object)->needed_first && object_uses_cuda(*object))
            check_libcuda_from(audit, check, &(struct loaded){*object, (*object)->path});
}
