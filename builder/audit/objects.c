/* Finds an image's ELF files and decides how much each matters. */
#include "audit/subject.h"

#include "base/path.h"
#include "base/text.h"

#include <string.h>

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* clang-format off */
static const char *const driver_names[] = {
    "libcuda.so*", "libnvidia-*.so*", "lib*_nvidia.so*", "libnvcuvid.so*", "libnvoptix.so*",
    "libcudadebugger.so*", nullptr};

static const char *const cuda_names[] = {
    "libcudart.so*", "libcublas.so*", "libcublasLt.so*", "libcudnn*.so*", "libcufft.so*", "libcurand.so*",
    "libcusolver.so*", "libcusparse.so*", "libnpp*.so*", "libnvjpeg.so*", "libnvrtc.so*", "libnvJitLink.so*",
    "libnccl.so*", nullptr};

static const char *const framework_paths[] = {
    "*-packages/torch/_C.*.so",
    "*-packages/torch/lib/libtorch_global_deps.so",
    "*-packages/cupy/_core/core.*.so",
    "*-packages/jaxlib/xla_extension.so",
    "*-packages/jaxlib/_jax.so",
    "*-packages/jax_plugins/xla_cuda*/xla_cuda_plugin.so",
    "*-packages/tensorflow/python/_pywrap_tensorflow_internal.so",
    "*-packages/numpy/*core/_multiarray_umath.*.so",
    nullptr};

static const char *const optional_paths[] = {
    "*/nsight*", "*/compute-sanitizer/*", "*/extras/*", "*/samples/*", "*/gds/*", "*/ucx/*", "*/ucc/*",
    "*/openmpi/*", "*/tests/*", "*/libcupti.so*", "*/libcheckpoint.so*", "*/libcufile*.so*", "*/libnvperf*",
    "*/libcusparseLt.so*", "*/libcudss*.so*", "*/libcutensor*.so*", "*nvshmem*", "*/libnccl[-_]*", nullptr};

static const char *const inert_paths[] = {
    "*/stubs/*", "*/sysroot/*", "*/cuda*/compat/*", "*/cuda-compat/*", "*conda*/pkgs/*", "*mamba*/pkgs/*",
    "*forge*/pkgs/*", "*/.cache/*", "/usr/lib/debug/*", "*.debug",
    "/usr/sbin/update-passwd" /* only for dpkg's scripts */, nullptr};
/* clang-format on */

bool is_driver_library(const char *name)
{
    return text_matches_any(name, driver_names);
}

static bool is_cuda_library(const char *name)
{
    return text_matches_any(name, cuda_names);
}

struct object *audit_object(const struct audit *audit, const char *path)
{
    const struct node *node = tree_find(audit->tree, path);
    return node ? map_get(&audit->by_path, node->path) : nullptr;
}

static struct strv program_folders(const struct audit *audit)
{
    return strv_split(audit->arena, map_get(&audit->image->env, "PATH") ?: DEFAULT_PATH, ":");
}

const struct node *audit_program(const struct audit *audit, const char *name)
{
    if (strchr(name, '/'))
        return tree_find(audit->tree, path_join(audit->arena, audit->image->workdir ?: "", name));
    struct strv folders = program_folders(audit);
    vec_each(folder, &folders) {
        const struct node *node = tree_find(audit->tree, path_join(audit->arena, *folder, name));
        if (node && !node_is(node, TAR_DIRECTORY))
            return node;
    }
    return nullptr;
}

struct object *audit_python(const struct audit *audit, const char *site_packages)
{
    struct arena *arena = audit->arena;
    const char *library = path_parent(arena, site_packages), *name = path_name(library);
    const char *prefix = path_parent(arena, path_parent(arena, library));
    return audit_object(audit, arena_printf(arena, "%s/bin/%s", prefix, name))
               ?: audit_object(audit, arena_printf(arena, "/usr/bin/%s", name));
}

static const char *site_packages_of(struct arena *arena, const char *path)
{
    const char *folder = strstr(path, "/site-packages/") ?: strstr(path, "/dist-packages/");
    return folder ? arena_copy(arena, path, (size_t)(folder - path) + strlen("/site-packages")) : nullptr;
}

bool object_uses_cuda(const struct object *object)
{
    vec_each(name, &object->facts.needed)
        if (is_cuda_library(*name) || is_driver_library(*name))
            return true;
    return is_cuda_library(object->name) || object->facts.flags & ELF_KERNELS;
}

bool object_is_main_module(const struct object *object)
{
    static const char *const patterns[] = {"_C.so", "_C.*.so", "cv2.*so", nullptr};
    const char *path = object->site_packages ? object->path + strlen(object->site_packages) + 1 : nullptr;
    if (!path || !strchr(path, '/'))
        return path && !text_starts_with(path, "lib");
    return text_matches_any(strchr(path, '/') + 1, patterns);
}

/* Whether it is a program that the recipe's `files` names, or that stands directly in one of its folders. */
static bool is_own_program(const struct audit *audit, const struct object *object)
{
    return object->facts.flags & ELF_PROGRAM &&
           (strv_contains(&audit->own_paths, object->path) ||
            strv_contains(&audit->own_paths, path_parent(audit->arena, object->path)));
}

/* A whole folder may hold anything, so of what lies deep in one only CUDA code counts. */
static bool is_own(const struct audit *audit, const struct object *object)
{
    vec_each(path, &audit->own_paths)
        if (path_is_within(object->path, *path) && !object->site_packages && object_uses_cuda(object))
            return true;
    return strv_contains(&audit->own_paths, object->path);
}

static enum role role_of(const struct audit *audit, const struct object *object)
{
    if (text_matches_any(object->path, inert_paths) || is_driver_library(object->name) ||
        text_equal(object->path, "/" IMAGE_SUITE))
        return ROLE_INERT;
    if (is_own_program(audit, object))
        return ROLE_OWN;
    if (text_matches_any(object->path, optional_paths))
        return ROLE_OPTIONAL;
    if (object->site_packages && text_matches_any(object->path, framework_paths))
        return ROLE_FRAMEWORK;
    if (is_cuda_library(object->name))
        return ROLE_CUDA;
    if (object_is_main_module(object) && strv_contains(&object->facts.needed, "libc10.so"))
        return ROLE_EXTENSION;
    return is_own(audit, object) ? ROLE_OWN : ROLE_OTHER;
}

static void mark_program(struct audit *audit, const char *name)
{
    const struct node *node = name ? audit_program(audit, name) : nullptr;
    struct object *object = node ? map_get(&audit->by_path, node->path) : nullptr;
    if (object && object->role != ROLE_INERT)
        object->role = ROLE_PROGRAM;
}

static void add_object(struct audit *audit, const struct node *node)
{
    const struct piece_entry *file = node_file(node);
    if (!file->facts.len)
        return;
    struct object *object = arena_make(audit->arena, struct object);
    if (!elf_facts_parse(audit->arena, file->facts, &object->facts))
        return;
    object->path = arena_printf(audit->arena, "/%s", node->path);
    object->name = object->facts.soname ?: path_name(object->path);
    object->size = file->header.size;
    object->site_packages = site_packages_of(audit->arena, object->path);
    object->role = role_of(audit, object);
    vec_push(audit->arena, &audit->objects, object);
    map_put(audit->arena, &audit->by_path, node->path, object);
}

void audit_find_objects(struct audit *audit)
{
    struct nodes nodes = tree_descendants(audit->arena, audit->tree->root);
    vec_each(node, &nodes)
        add_object(audit, *node);

    const struct strv *command =
        audit->image->entrypoint.len ? &audit->image->entrypoint : &audit->image->cmd;
    const char *const programs[] = {
        "/bin/sh", "bash", "python", "python3", "nvcc", "ptxas", command->len ? command->items[0] : nullptr};
    for (size_t i = 0; i < ARRAY_LEN(programs); i++)
        mark_program(audit, programs[i]);
}
