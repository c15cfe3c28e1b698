#include "assemble/ldcache.h"

#include "base/path.h"
#include "base/text.h"
#include "format/elf.h"
#include "format/ld_cache.h"

#include <elf.h>
#include <string.h>

/* ldconfig lists a library under its soname, and under the bare ".so" link that the linker uses. */
static bool is_listed(const char *name, const struct node *node, const struct elf_facts *facts)
{
    if (facts->flags & ELF_PROGRAM || (facts->machine != EM_X86_64 && facts->machine != EM_AARCH64))
        return false;
    if (!facts->soname || text_equal(name, facts->soname))
        return true;
    return node_is(node, TAR_SYMLINK) && text_ends_with(name, ".so") && text_starts_with(facts->soname, name);
}

static void add_folder(struct arena *arena, const struct tree *tree, const char *folder,
                       struct ld_cache_entries *entries)
{
    static const char *const library_names[] = {"lib*.so*", "ld-*.so*", nullptr};
    struct nodes children = tree_children(arena, tree_find(tree, folder));
    vec_each(child, &children) {
        const char *name = path_name((*child)->path);
        if (!text_matches_any(name, library_names))
            continue;
        const struct node *file = tree_find(tree, (*child)->path);
        struct elf_facts facts;
        if (file && elf_facts_peek(node_file(file)->facts, &facts) && is_listed(name, *child, &facts))
            vec_push(arena, entries,
                     (struct ld_cache_entry){name, path_join(arena, folder, name), facts.machine});
    }
}

struct bytes ldcache_build(struct arena *arena, const struct tree *tree, const struct strv *folders)
{
    struct ld_cache_entries entries = {};
    struct strv seen = {};
    vec_each(folder, folders) {
        const struct node *node = tree_find(tree, *folder);
        if (!node || strv_contains(&seen, node->path))
            continue;
        strv_add(arena, &seen, node->path);
        add_folder(arena, tree, **folder == '/' ? *folder : arena_printf(arena, "/%s", *folder), &entries);
    }
    return ld_cache_encode(arena, &entries);
}

static bool read_configuration(const struct tree *tree, const char *path, struct strv *folders,
                               struct error *err)
{
    struct arena *arena = tree->arena;
    struct bytes text;
    if (!tree_read_file(tree, path, &text, err))
        return error_catch(err, ERROR_NOT_FOUND);
    struct strv lines = strv_split(arena, (const char *)text.data, "\n");
    vec_each(line, &lines) {
        const char *folder = text_trim(arena, arena_copy(arena, *line, strcspn(*line, "#")));
        if (*folder == '/')
            strv_add_unique(arena, folders, folder);
    }
    return true;
}

bool ldcache_folders(const struct tree *tree, struct strv *folders, struct error *err)
{
    struct nodes files = tree_children(tree->arena, tree_find(tree, LDCACHE_CONFIGURATION));
    vec_each(file, &files)
        if (text_ends_with((*file)->path, ".conf") && !read_configuration(tree, (*file)->path, folders, err))
            return false;
    return read_configuration(tree, "etc/ld.so.conf", folders, err);
}
