#include "assemble/full.h"

#include "assemble/slim.h"
#include "base/embedded.h"
#include "base/path.h"
#include "base/text.h"
#include "recipe/catalog.h"
#include "steps/dpkg.h"

/* A file for each source, with its address. apt names its lists after the file, so a step can use another
 * address and leave no trace of it. */
#define MIRRORS_FOLDER "etc/apt/cudabox-mirrors"

enum {
    MOST_PACKAGE_LAYERS = 4
};

struct laying {
    struct stack *stack;
    struct fetcher *fetcher;
    const struct lock *lock;
    const struct pieces *converted;
};

static struct pieces pieces_of(const struct laying *self, const struct packages *packages)
{
    struct pieces pieces = {};
    vec_each(package, packages) {
        size_t index = lock_find(self->lock, PACKAGE_DEB, package->name) - self->lock->packages.items;
        vec_push(self->stack->ctx->arena, &pieces, self->converted->items[index]);
    }
    return pieces;
}

static void add_sources(const struct target *target, struct draft *draft)
{
    struct arena *arena = draft->arena;
    const struct base_release *base = catalog_base(catalog_load(arena), target->base);
    const json_t *table = embedded_json(arena, "apt.json");
    const json_t *archive = json_object_get(json_object_get(table, "archives"), base->distribution), *suite;
    struct strv components = json_strings(arena, archive, "components"), stanzas = {}, sources = {};
    size_t i;
    json_array_foreach(json_object_get(archive, "suites"), i, suite) {
        const char *source = json_text(suite, target->arch);
        strv_add_unique(arena, &sources, source);
        strv_add(arena, &stanzas,
                 arena_printf(arena,
                              "Types: deb\nURIs: mirror+file:/" MIRRORS_FOLDER
                              "/%s\nSuites: %s%s\nComponents: %s\n"
                              "Signed-By: /usr/share/keyrings/%s-archive-keyring.gpg\n",
                              source, base->suite, json_text(suite, "suffix"),
                              strv_join(arena, &components, " "), base->distribution));
    }
    draft_text(draft, arena_printf(arena, "etc/apt/sources.list.d/%s.sources", base->distribution),
               strv_join(arena, &stanzas, "\n"));
    vec_each(source, &sources)
        draft_text(draft, path_join(arena, MIRRORS_FOLDER, *source),
                   arena_printf(arena, "%s\n", mirror_public(*source)));
}

static bool add_configuration(const struct laying *self, struct error *err)
{
    struct stack *stack = self->stack;
    struct draft draft = {.arena = stack->ctx->arena};
    slim_start(stack->tree, &draft);
    draft_file(&draft, "usr/sbin/policy-rc.d", 0755,
               text_bytes("#!/bin/sh\n# No package may start a service while it is installed.\nexit 101\n"));
    add_sources(&self->lock->target, &draft);
    const struct piece *piece;
    return draft_to_piece(stack->ctx, &draft, "base configuration", stack->codec, &piece, err) &&
           tree_add(stack->tree, piece, err);
}

static bool lay_essential(const struct laying *self, const struct packages *packages, struct error *err)
{
    struct stack *stack = self->stack;
    struct pieces pieces = pieces_of(self, packages);
    const struct dpkg_run run = {&self->lock->target, stack->codec, packages};
    const struct piece *changes;
    return stack_add(stack, &pieces, err) && add_configuration(self, err) &&
           stack_seal(stack, arena_printf(stack->ctx->arena, "base %s", self->lock->target.base), err) &&
           dpkg_install(stack->ctx, self->fetcher, stack->tree, &run, &changes, err) &&
           stack_add_layer(stack, changes, err);
}

static bool lay_rest(const struct laying *self, const struct packages *packages, struct error *err)
{
    struct stack *stack = self->stack;
    struct pieces pieces = pieces_of(self, packages);
    const struct dpkg_run run = {&self->lock->target, stack->codec, packages, &pieces};
    const struct piece *changes;
    return dpkg_install(stack->ctx, self->fetcher, stack->tree, &run, &changes, err) &&
           stack_add(stack, &pieces, err) && stack_seal_packages(stack, MOST_PACKAGE_LAYERS, err) &&
           stack_add_layer(stack, changes, err);
}

bool full_lay(struct stack *stack, struct fetcher *fetcher, const struct lock *lock,
              const struct pieces *converted, struct error *err)
{
    const struct laying self = {stack, fetcher, lock, converted};
    struct packages essential = {}, rest = {};
    dpkg_split(stack->ctx->arena, &lock->packages, &essential, &rest);
    return lay_essential(&self, &essential, err) && (!rest.len || lay_rest(&self, &rest, err));
}

bool full_apt_mounts(struct fetcher *fetcher, const struct tree *tree, struct mounts *out, struct error *err)
{
    struct arena *arena = tree->arena;
    if (tree_find(tree, "etc/apt/apt.conf.d"))
        vec_push(
            arena, out,
            (struct mount){MOUNT_TEXT, "APT::Sandbox::User \"root\";\n", "/etc/apt/apt.conf.d/99cudabox"});
    struct nodes files = tree_children(arena, tree_find(tree, MIRRORS_FOLDER));
    vec_each(file, &files) {
        const char *source = path_name((*file)->path);
        struct mirror mirror;
        if (!mirror_public(source))
            continue;
        if (!mirror_find(fetch_mirrors(fetcher), source, &mirror, err))
            return false;
        if (!mirror.is_local)
            vec_push(arena, out,
                     (struct mount){MOUNT_TEXT, arena_printf(arena, "%s\n", mirror.shown), (*file)->path});
    }
    return true;
}
