#include "assemble/loader.h"

#include "assemble/ldcache.h"
#include "base/path.h"
#include "base/text.h"
#include "format/elf.h"
#include "image/base.h"

#include <string.h>

#define LINKS "usr/local/lib"

/* NCCL opens these by name, so no file lists them as needed. */
static const char *const opened_by_name[] = {"libibverbs.so.1", "libmlx5.so.1", "librdmacm.so.1", nullptr};

/* Debian's folder has the architecture in its name, and Red Hat's is lib64. */
static const char *system_folder(const struct tree *tree, const struct target *target)
{
    const struct node *libc = base_libc(tree, target->arch);
    return libc ? libc->parent->path : "lib";
}

static const struct node *find_library(const struct tree *tree, const char *folder, const char *name)
{
    return tree_find(tree, path_join(tree->arena, folder, name));
}

static void add_needs(struct arena *arena, const struct node *library, struct strv *names)
{
    struct elf_facts facts;
    if (elf_facts_parse(arena, node_file(library)->facts, &facts))
        vec_each(name, &facts.needed)
            strv_add_unique(arena, names, *name);
}

/* Whether conda's copy of a library should load instead of the base's. libgcc_s has no version in its name,
 * and goes with libstdc++. */
static bool conda_has_better(const struct tree *tree, const char *system, const char *name)
{
    if (text_equal(name, "libgcc_s.so.1"))
        name = "libstdc++.so.6";
    const struct node *ours = find_library(tree, IMAGE_CONDA "/lib", name),
                      *theirs = find_library(tree, system, name);
    return ours && (!theirs || strverscmp(path_name(ours->path), path_name(theirs->path)) > 0);
}

/* A library that is reached through a link no longer finds its neighbours by $ORIGIN, and conda builds some
 * against a newer libstdc++ than the base has. All of conda's lib/ would shadow far too much, so only these
 * show. */
static void link_dependencies(const struct tree *tree, const struct target *target, struct draft *draft)
{
    struct arena *arena = draft->arena;
    const char *system = system_folder(tree, target);
    struct strv names = {};
    strv_add_array(arena, &names, opened_by_name);
    struct nodes libraries = tree_children(arena, tree_find(tree, IMAGE_CUDA "/lib64"));
    vec_each(link, &libraries) {
        const struct node *library = tree_find(tree, (*link)->path);
        if (library && path_is_within(library->path, IMAGE_CONDA) &&
            text_ends_with((*link)->path, path_name(library->path)))
            add_needs(arena, library, &names);
    }

    for (size_t i = 0; i < names.len; i++) {
        const char *name = names.items[i], *path = path_join(arena, LINKS, name);
        const struct node *library =
            strchr(name, '/') ? nullptr : find_library(tree, IMAGE_CONDA "/lib", name);
        if (library && !find_library(tree, IMAGE_CUDA "/lib64", name) && !tree_find_link(tree, path) &&
            conda_has_better(tree, system, name)) {
            draft_symlink(draft, path, path_relative(arena, path, library->path));
            add_needs(arena, library, &names);
        }
    }
}

void loader_configure(const struct tree *tree, const struct target *target, struct draft *draft)
{
    draft_text(draft, LDCACHE_CONFIGURATION "/000_cuda.conf", "/" IMAGE_CUDA "/lib64\n/" LINKS "\n");
    draft_text(draft, LDCACHE_CONFIGURATION "/nvidia.conf",
               "/usr/local/nvidia/lib\n/usr/local/nvidia/lib64\n");
    link_dependencies(tree, target, draft);
}

bool loader_write_cache(const struct tree *tree, const struct target *target, struct draft *draft,
                        struct error *err)
{
    struct arena *arena = draft->arena;
    struct strv folders = {};
    if (!ldcache_folders(tree, &folders, err))
        return false;
    strv_add_unique(arena, &folders, path_join(arena, "/lib", base_multiarch(target->arch)));
    strv_add_unique(arena, &folders, path_join(arena, "/", system_folder(tree, target)));
    strv_add_unique(arena, &folders, "/lib");
    draft_file(draft, "etc/ld.so.cache", 0644, ldcache_build(arena, tree, &folders));
    return true;
}
