#include "assemble/run.h"

#include "assemble/full.h"
#include "base/text.h"
#include "base/url.h"
#include "convert/files.h"
#include "steps/squash.h"
#include "steps/step.h"

#include <string.h>

enum {
    MOST_LAYERS_SET_ASIDE = 12,
    LONGEST_TITLE = 60
};

struct running {
    struct stack *stack;
    const struct assemble_order *order;
    const struct image *image;
    size_t layers_left;
    struct tree *overflow;        /* once only one layer is left, the tree in which the rest is gathered */
    struct files_selection files; /* `except` has those that are in the image */
    bool has_all_files;
};

size_t run_layers_wanted(const struct recipe *recipe)
{
    size_t layers = 1;
    vec_each(step, &recipe->run)
        layers += 1 + (step->inputs.len > 0);
    return MIN(layers, MOST_LAYERS_SET_ASIDE);
}

static bool lay(struct running *self, const struct pieces *pieces, const char *name, bool is_last,
                struct error *err)
{
    struct stack *stack = self->stack;
    if (!pieces->len)
        return true;
    if (!self->overflow && (self->layers_left > 1 || is_last)) {
        self->layers_left--;
        return stack_add(stack, pieces, err) && stack_seal(stack, name, err);
    }
    if (!self->overflow)
        return tree_extend(stack->ctx->arena, stack->tree, pieces, &self->overflow, err);
    vec_each(piece, pieces)
        if (!tree_add(self->overflow, *piece, err))
            return false;
    return true;
}

/* Packages may replace an empty folder or a link to one, but from a user it is a slip. */
static bool spare_folders(const struct tree *tree, const struct pieces *pieces, struct error *err)
{
    vec_each(piece, pieces)
        vec_each(entry, &(*piece)->entries) {
            const char *path = entry->header.path;
            if (entry->header.type == TAR_FILE && node_is(tree_find(tree, path), TAR_DIRECTORY)) {
                error_set(err, ERROR_RECIPE, "`files` has a file /%s, where the image has a folder", path);
                return error_hint(err, "to put a file into that folder, write \"/%s/\"", path);
            }
        }
    return true;
}

static const struct tree *tree_so_far(const struct running *self)
{
    return self->overflow ? self->overflow : self->stack->tree;
}

/* `only` is null for all that are not in the image yet. */
static bool lay_files(struct running *self, const struct strv *only, bool is_last, struct error *err)
{
    struct context *ctx = self->stack->ctx;
    struct pieces pieces = {};
    if (self->has_all_files)
        return true;
    self->files.only = only;
    if (!files_convert(ctx, self->order->recipe, &self->files, self->stack->codec, &pieces, err) ||
        !spare_folders(tree_so_far(self), &pieces, err))
        return false;
    self->has_all_files = !only;
    strv_add_array(ctx->arena, &self->files.except, only ? only->items : nullptr);
    return lay(self, &pieces, "files", is_last, err);
}

/* For the log and the image's history: the start of its first line, cut between characters. */
static const char *title(struct arena *arena, unsigned ordinal, const char *script)
{
    script = text_trim(arena, url_scrub_script(arena, script));
    size_t len = MIN(strcspn(script, "\r\n"), LONGEST_TITLE);
    while (len && (script[len] & 0xc0) == 0x80)
        len--;
    return arena_printf(arena, "step %u: %.*s%s", ordinal, (int)len, script, script[len] ? " ..." : "");
}

static bool lay_step(struct running *self, const char *script, unsigned ordinal, struct error *err)
{
    struct context *ctx = self->stack->ctx;
    const struct tree *tree = tree_so_far(self);
    struct step step = {
        .name = title(ctx->arena, ordinal, script),
        .arch = self->image->arch,
        .codec = self->stack->codec,
        .env = &self->image->env,
        .folder = self->image->workdir,
        .ordinal = ordinal,
        .secrets = self->order->secrets,
        .uses_network = true,
        .shows_output = true,
    };
    strv_add(ctx->arena, &step.argv, tree_find(tree, "bin/bash") ? "/bin/bash" : "/bin/sh", "-ec", script);
    const struct piece *changes;
    return (step_is_cached(ctx, tree, &step) ||
            full_apt_mounts(self->order->fetcher, tree, &step.mounts, err)) &&
           step_run(ctx, tree, &step, &changes, err) &&
           lay(self, &(struct pieces){&changes, 1}, step.name, false, err);
}

bool run_lay(struct stack *stack, const struct assemble_order *order, const struct image *image,
             size_t most_layers, struct error *err)
{
    struct running self = {stack, order, image, most_layers};
    self.files.excluded_host_paths = order->excluded;

    unsigned ordinal = 0;
    vec_each(step, &order->recipe->run)
        if (!lay_files(&self, step->limits_inputs ? &step->inputs : nullptr, false, err) ||
            !lay_step(&self, step->sh, ++ordinal, err))
            return false;
    const struct piece *rest;
    return lay_files(&self, nullptr, true, err) &&
           (!self.overflow || (squash(stack->ctx, stack->tree, self.overflow, stack->codec, &rest, err) &&
                               stack_add_layer(stack, rest, err)));
}
