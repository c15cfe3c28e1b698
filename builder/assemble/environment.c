#include "assemble/environment.h"

#include "base/text.h"
#include "convert/python.h"
#include "image/image.h"
#include "recipe/target.h"

#include <string.h>

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
/* Where GKE and others mount the driver. */
#define DRIVER_BIN "/usr/local/nvidia/bin"
#define DRIVER_LIB "/usr/local/nvidia/lib:/usr/local/nvidia/lib64"

static void prepend(struct arena *arena, struct map *env, const char *name, const char *folders)
{
    struct strv all = strv_split(arena, folders, ":"), before = strv_split(arena, map_get(env, name), ":");
    vec_each(folder, &before)
        strv_add_unique(arena, &all, *folder);
    map_put(arena, env, name, strv_join(arena, &all, ":"));
}

/* LD_LIBRARY_PATH beats a wheel's RUNPATH, so the toolkit there would shadow the libraries that it was built
 * with. */
static bool wheel_brings_cuda(const struct tree *tree, const struct lock *lock)
{
    static const char *const libraries[] = {"*/libcudart*.so*", "*/libcublas*.so*",    "*/libcudnn*.so*",
                                            "*/libnccl*.so*",   "*/libnvJitLink*.so*", "*/libnvrtc*.so*",
                                            "*/libcufft*.so*",  "*/libcusparse*.so*",  nullptr};
    bool has_wheels = false;
    vec_each(package, &lock->packages)
        has_wheels |= package->kind >= PACKAGE_WHEEL;
    vec_each(placement, &tree->placements)
        vec_each(entry, &placement->piece->entries)
            if (has_wheels && entry->facts.len && strstr(entry->header.path, "/site-packages/") &&
                text_matches_any(entry->header.path, libraries))
                return true;
    return false;
}

static const char *cmake_architectures(struct arena *arena, const struct strv *capabilities)
{
    struct strv names = {};
    vec_each(capability, capabilities) {
        bool is_newest = names.len + 1 == capabilities->len; /* it alone also gets PTX */
        vec_push(arena, &names,
                 arena_printf(arena, "%s%s", text_after(capability_sm(arena, *capability), "sm_"),
                              is_newest ? "" : "-real"));
    }
    return strv_join(arena, &names, ";");
}

/* torch refuses any architecture that its cpp_extension.py does not list, so each falls back to the newest
 * listed one that it can run. */
static bool torch_architectures(struct arena *arena, const struct tree *tree, const struct lock *lock,
                                const struct toolkit_release *toolkit, const struct strv *wanted,
                                const char **out, struct error *err)
{
    const char *site_packages = python_site_packages(arena, lock);
    const char *path = arena_printf(arena, IMAGE_CONDA "/%s/torch/utils/cpp_extension.py",
                                    site_packages ? site_packages : "");
    struct bytes source = {};
    if (!tree_read_file(tree, path, &source, err) && !error_catch(err, ERROR_NOT_FOUND))
        return false;

    struct strv chosen = {};
    vec_each(capability, wanted) {
        const char *best = source.data ? nullptr : *capability;
        vec_each(candidate, &toolkit->capabilities)
            if (source.data && strverscmp(*candidate, *capability) <= 0 &&
                strstr((const char *)source.data, arena_printf(arena, "'%s'", *candidate)))
                best = *candidate;
        if (best)
            strv_add_unique(arena, &chosen, best);
    }
    *out = chosen.len ? arena_printf(arena, "%s+PTX", strv_join(arena, &chosen, ";")) : nullptr;
    return true;
}

static bool preset_compiler(struct arena *arena, const struct tree *tree, const struct lock *lock,
                            const struct catalog *catalog, struct map *env, struct error *err)
{
    const struct toolkit_release *toolkit = catalog_toolkit(catalog, lock->target.toolkit);
    if (!toolkit || !tree_find(tree, IMAGE_CUDA "/bin/nvcc"))
        return true;
    struct strv capabilities = toolkit_architectures(arena, toolkit, &lock->target.gpus);
    const char *for_torch;
    if (!torch_architectures(arena, tree, lock, toolkit, &capabilities, &for_torch, err))
        return false;
    map_put(arena, env, "CUDAARCHS", cmake_architectures(arena, &capabilities));
    if (for_torch)
        map_put(arena, env, "TORCH_CUDA_ARCH_LIST", for_torch);
    prepend(arena, env, "LIBRARY_PATH", "/" IMAGE_CUDA "/lib64/stubs");
    return true;
}

bool environment_preset(struct arena *arena, const struct tree *tree, const struct lock *lock,
                        struct map *env, struct error *err)
{
    const struct catalog *catalog = catalog_load(arena);
    const struct target *target = &lock->target;
    if (!map_get(env, "PATH"))
        map_put(arena, env, "PATH", SYSTEM_PATH);
    prepend(arena, env, "PATH", DRIVER_BIN ":/" IMAGE_CUDA "/bin:/" IMAGE_CONDA "/bin");
    prepend(arena, env, "LD_LIBRARY_PATH",
            wheel_brings_cuda(tree, lock) ? DRIVER_LIB : DRIVER_LIB ":/" IMAGE_CUDA "/lib64");

    const char *const variables[][2] = {
        {"CUDA_HOME", "/" IMAGE_CUDA},
        {"CUDA_PATH", "/" IMAGE_CUDA},
        {"CUDA_VERSION", target->toolkit},
        {"CUDNN_VERSION", target->cudnn},
        {"NVIDIA_REQUIRE_CUDA", target_requirement(catalog, target)},
        {"NVIDIA_VISIBLE_DEVICES", "all"},
        {"NVIDIA_DRIVER_CAPABILITIES", "compute,utility"},
        {"PYTHONNOUSERSITE", "1"}, /* Apptainer and enroot mount the home folder, with the host's ~/.local */
        {"LANG", "C.UTF-8"},
    };
    for (size_t i = 0; i < ARRAY_LEN(variables); i++)
        if (variables[i][1])
            map_put(arena, env, variables[i][0], variables[i][1]);
    return preset_compiler(arena, tree, lock, catalog, env, err);
}
