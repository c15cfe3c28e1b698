#include "assemble/toolkit.h"

#include "base/path.h"
#include "base/text.h"
#include "image/cuda.h"
#include "image/image.h"
#include "resolve/debian.h"

#include <string.h>

/* Matched against pieces' names: the conda packages that put parts of the toolkit into the shared bin/, lib/
 * and include/. The others keep to targets/. */
static const char *const toolkit_packages[] = {"cuda-*", "cudatoolkit*", "cudnn *", "libcudnn*",
                                               "nccl *", "nsight-*",     nullptr};

struct farm {
    struct arena *arena;
    const struct tree *tree;
    struct draft *draft;
    struct map linked;
};

static void add_link(struct farm *farm, const char *folder, const char *name, const char *target)
{
    const char *path = path_join(farm->arena, folder, name);
    if (tree_find_link(farm->tree, path) || map_get(&farm->linked, path))
        return;
    map_put(farm->arena, &farm->linked, path, path);
    draft_symlink(farm->draft, path, path_relative(farm->arena, path, target));
}

static struct nodes conda_folder(const struct farm *farm, const char *folder)
{
    return tree_children(farm->arena, tree_find(farm->tree, path_join(farm->arena, IMAGE_CONDA, folder)));
}

static bool is_from_toolkit(struct arena *arena, const struct node *node)
{
    if (!node_is(node, TAR_DIRECTORY))
        return text_matches_any(node->piece->name, toolkit_packages);
    struct nodes children = tree_children(arena, node);
    vec_each(child, &children)
        if (!is_from_toolkit(arena, *child))
            return false;
    return children.len > 0;
}

static void link_all(struct farm *farm, const char *from, const char *to)
{
    struct nodes nodes = conda_folder(farm, from);
    vec_each(node, &nodes)
        add_link(farm, to, path_name((*node)->path), (*node)->path);
}

static void link_toolkit_parts(struct farm *farm, const char *from, const char *to)
{
    struct nodes nodes = conda_folder(farm, from);
    vec_each(node, &nodes)
        if (is_from_toolkit(farm->arena, *node))
            add_link(farm, to, path_name((*node)->path), (*node)->path);
}

static void link_if_present(struct farm *farm, const char *from, const char *folder, const char *name)
{
    const char *target = path_join(farm->arena, IMAGE_CONDA, from);
    if (tree_find(farm->tree, target))
        add_link(farm, folder, name, target);
}

/* conda's compiler and binutils are named like x86_64-conda-linux-gnu-gcc. A distribution's own come first,
 * unless nvcc cannot use them. */
static void link_compiler(struct farm *farm, const struct target *target)
{
    bool serves_nvcc =
        strv_contains(&target->components, "nvcc") && !debian_has_compiler(catalog_load(farm->arena), target);
    struct nodes programs = conda_folder(farm, "bin");
    if (tree_find(farm->tree, "usr/bin/gcc") && !serves_nvcc)
        return;
    vec_each(program, &programs) {
        const char *name = path_name((*program)->path), *triple_end = strstr(name, "-linux-gnu-");
        if (triple_end && strstr(name, "-conda"))
            add_link(farm, "usr/local/bin", triple_end + strlen("-linux-gnu-"), (*program)->path);
    }
}

void toolkit_link(const struct tree *tree, const struct target *target, struct draft *draft)
{
    struct arena *arena = draft->arena;
    struct farm farm = {arena, tree, draft};
    const char *root = toolkit_root(arena, target), *targets = toolkit_target_folder(target);
    const char *platform = path_join(arena, root, targets), *bin = path_join(arena, root, "bin");
    const char *include = path_join(arena, platform, "include"), *lib = path_join(arena, platform, "lib");

    draft_folder(draft, bin, 0755);
    draft_folder(draft, include, 0755);
    draft_folder(draft, lib, 0755);
    draft_symlink(draft, IMAGE_CUDA, path_name(root));
    add_link(&farm, root, "include", include);
    add_link(&farm, root, "lib64", lib);

    link_all(&farm, path_join(arena, targets, "include"), include);
    link_all(&farm, path_join(arena, targets, "lib"), lib);
    /* Not its bin/: CMake's FindCUDA would take the nvcc there, which has no nvcc.profile beside it. */
    link_if_present(&farm, path_join(arena, targets, "nvvm"), platform, "nvvm");
    link_if_present(&farm, path_join(arena, targets, "res"), platform, "res");
    link_toolkit_parts(&farm, "bin", bin);
    link_toolkit_parts(&farm, "include", include);
    link_toolkit_parts(&farm, "lib", lib);
    link_if_present(&farm, "nvvm", root, "nvvm");
    link_if_present(&farm, "compute-sanitizer", root, "compute-sanitizer");
    link_if_present(&farm, "cuda-compat", root, "compat");
    /* conda's cudatoolkit has no nvvm/, where XLA and Numba look for libdevice. */
    if (!tree_find(tree, IMAGE_CONDA "/nvvm")) {
        link_if_present(&farm, "lib/libdevice.10.bc", root, "nvvm/libdevice/libdevice.10.bc");
        link_if_present(&farm, "lib/libnvvm.so", root, "nvvm/lib64/libnvvm.so");
    }
    if (strv_contains(&target->components, "cupti")) {
        add_link(&farm, root, "extras/CUPTI/include", include);
        add_link(&farm, root, "extras/CUPTI/lib64", lib);
    }
    link_compiler(&farm, target);
}
