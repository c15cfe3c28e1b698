#include "assemble/assemble.h"

#include "assemble/activation.h"
#include "assemble/environment.h"
#include "assemble/full.h"
#include "assemble/loader.h"
#include "assemble/order.h"
#include "assemble/run.h"
#include "assemble/slim.h"
#include "assemble/sources.h"
#include "assemble/stack.h"
#include "assemble/toolkit.h"
#include "base/embedded.h"
#include "base/limits.h"
#include "base/text.h"
#include "convert/bytecode.h"
#include "convert/convert.h"
#include "image/base.h"
#include "image/startup.h"

#include <ctype.h>
#include <string.h>

enum {
    LAYERS_ABOVE_PACKAGES = 2 /* the toolkit's and cudabox's */
};

struct assembly {
    struct context *ctx;
    const struct assemble_order *order;
    struct stack stack;
    struct pieces converted; /* one for each of the lock's packages */
    struct image *image;
    struct strv *notes;
};

static bool add_draft(struct assembly *self, const struct draft *draft, const char *name, struct error *err)
{
    const struct piece *piece;
    return draft_to_piece(self->ctx, draft, name, self->order->codec, &piece, err) &&
           tree_add(self->stack.tree, piece, err);
}

static bool add_packages(struct assembly *self, enum package_kind first, enum package_kind last,
                         struct error *err)
{
    struct pieces pieces =
        order_pieces(self->ctx->arena, &self->order->lock->packages, &self->converted, first, last);
    return stack_add(&self->stack, &pieces, err);
}

/* Its settings are inherited, as by a Dockerfile's FROM. */
static bool lay_image(struct assembly *self, struct error *err)
{
    const struct assemble_order *order = self->order;
    struct image base;
    if (!base_open(self->ctx, order->fetcher, order->recipe, order->lock->target.base, &base, err))
        return false;
    *self->image = (struct image){self->image->name, self->image->arch, base.env,        base.labels,
                                  base.workdir,      base.user,         base.entrypoint, base.cmd};
    return stack_start_from(&self->stack, &base, err);
}

static bool lay_base(struct assembly *self, struct error *err)
{
    const struct assemble_order *order = self->order;
    if (base_is_image(order->lock->target.base))
        return lay_image(self, err);
    if (!text_equal(order->lock->target.base, "slim"))
        return full_lay(&self->stack, order->fetcher, order->lock, &self->converted, err);
    struct draft configuration = {.arena = self->ctx->arena};
    return add_packages(self, PACKAGE_DEB, PACKAGE_DEB, err) &&
           slim_configure(self->stack.tree, &configuration, err) &&
           add_draft(self, &configuration, "base configuration", err) &&
           stack_seal(&self->stack, arena_printf(self->ctx->arena, "base %s", self->order->lock->target.base),
                      err);
}

static bool add_bytecode(struct assembly *self, struct error *err)
{
    const struct assemble_order *order = self->order;
    struct pieces sources = order_pieces(self->ctx->arena, &order->lock->packages, &self->converted,
                                         PACKAGE_CONDA, PACKAGE_PYTHON_SOURCE);
    struct pieces compiled = {};
    return !order->recipe->bytecode || (bytecode_compile(self->ctx, order->fetcher, order->lock, &sources,
                                                         order->codec, &compiled, err) &&
                                        stack_add(&self->stack, &compiled, err));
}

static bool lay_packages(struct assembly *self, struct error *err)
{
    size_t others = self->stack.plans.len + run_layers_wanted(self->order->recipe) + LAYERS_ABOVE_PACKAGES;
    return add_packages(self, PACKAGE_CONDA, PACKAGE_PYTHON_SOURCE, err) && add_bytecode(self, err) &&
           stack_seal_packages(&self->stack, LIMIT_LAYERS - MIN(others, LIMIT_LAYERS), err);
}

static bool add_toolkit(struct assembly *self, struct error *err)
{
    const struct target *target = &self->order->lock->target;
    struct draft links = {.arena = self->ctx->arena}, loader = {.arena = self->ctx->arena};
    toolkit_link(self->stack.tree, target, &links);
    draft_text(&links, IMAGE_CONDA "/conda-meta/history", ""); /* which makes it an environment to conda */
    if (!add_draft(self, &links, "toolkit layout", err))
        return false;
    loader_configure(self->stack.tree, target, &loader);
    return add_draft(self, &loader, "loader configuration", err);
}

/* For commands that run in the tree. It is written again after them. */
static bool add_loader_cache(struct assembly *self, struct error *err)
{
    struct draft cache = {.arena = self->ctx->arena};
    return loader_write_cache(self->stack.tree, &self->order->lock->target, &cache, err) &&
           add_draft(self, &cache, "loader cache", err);
}

/* "/app/bin:$PATH" is a habit from Dockerfiles. Here it loses every folder that was preset. */
static void warn_of_self_reference(struct context *ctx, const struct map_entry *variable, const char *preset)
{
    const char *name = variable->key;
    if (preset && (strstr(variable->value, arena_printf(ctx->arena, "$%s", name)) ||
                   strstr(variable->value, arena_printf(ctx->arena, "${%s", name))))
        ui_warn(ctx->ui, "`env` takes $%s as plain text; to keep the preset value, write it out: %s", name,
                preset);
}

static bool configure(struct assembly *self, struct error *err)
{
    struct arena *arena = self->ctx->arena;
    const struct recipe *recipe = self->order->recipe;
    struct image *image = self->image;
    if (!environment_preset(arena, self->stack.tree, self->order->lock, &image->env, err) ||
        !activation_apply(arena, self->stack.tree, &image->env, self->notes, err))
        return false;
    map_each(variable, &recipe->env) {
        warn_of_self_reference(self->ctx, variable, map_get(&image->env, variable->key));
        map_put(arena, &image->env, variable->key, variable->value);
    }
    map_each(label, &recipe->labels)
        map_put(arena, &image->labels, label->key, label->value);
    image->workdir = recipe->workdir ? recipe->workdir : image->workdir;
    image->user = recipe->user ? recipe->user : image->user;
    if (recipe->entrypoint.len)
        image->entrypoint = recipe->entrypoint;
    /* As in a Dockerfile, a new entrypoint does not inherit the base's command. */
    if (recipe->entrypoint.len || recipe->cmd.len)
        image->cmd = recipe->cmd;
    if (!image->entrypoint.len && !image->cmd.len)
        strv_add(arena, &image->cmd, "/bin/bash");
    return true;
}

static bool lay_files_and_steps(struct assembly *self, struct error *err)
{
    size_t others = self->stack.plans.len + 1;
    return run_lay(&self->stack, self->order, self->image, LIMIT_LAYERS - MIN(others, LIMIT_LAYERS), err);
}

/* Docker and podman refuse to start an image whose user has a name that /etc/passwd lacks. */
static void check_user(const struct assembly *self)
{
    struct arena *arena = self->ctx->arena;
    struct strv names = strv_split(arena, self->order->recipe->user, ":");
    scoped_error struct error absent = {};
    struct bytes users;
    if (names.len && !isdigit((unsigned char)*names.items[0]) &&
        tree_read_file(self->stack.tree, "etc/passwd", &users, &absent) &&
        !strstr(arena_printf(arena, "\n%s", (const char *)users.data),
                arena_printf(arena, "\n%s:", names.items[0])))
        ui_warn(
            self->ctx->ui,
            "the image has no user `%s`, so Docker and podman will not start it: add one in a `run` step, or "
            "give `user` a number",
            names.items[0]);
}

static bool lay_cudabox(struct assembly *self, struct error *err)
{
    struct arena *arena = self->ctx->arena;
    const struct lock *lock = self->order->lock;
    struct draft draft = {.arena = arena};
    draft_text(&draft, IMAGE_RECIPE, json_pretty(arena, self->order->recipe->document));
    draft_text(&draft, IMAGE_LOCK, lock_format(arena, lock));
    struct bytes suite = embedded_file(EMBEDDED_SUITE);
    if (suite.data && text_equal(lock->target.arch, HOST_ARCH))
        draft_file(&draft, IMAGE_SUITE, 0755, suite);
    return startup_write(self->image, self->stack.tree, &draft, err) &&
           loader_write_cache(self->stack.tree, &lock->target, &draft, err) &&
           add_draft(self, &draft, "cudabox", err) &&
           stack_seal(&self->stack, IMAGE_OWN_LAYER CUDABOX_VERSION, err);
}

static void collect_notes(const struct assembly *self)
{
    struct arena *arena = self->ctx->arena;
    vec_each(placement, &self->stack.tree->placements)
        vec_each(note, &placement->piece->notes)
            vec_push(arena, self->notes, arena_printf(arena, "%s: %s", placement->piece->name, *note));
}

bool assemble_image(struct context *ctx, const struct assemble_order *order, struct image *out,
                    struct strv *notes, struct error *err)
{
    *out = (struct image){.name = order->recipe->name, .arch = order->lock->target.arch};
    struct assembly self = {ctx, order, stack_new(ctx, order->codec), .image = out, .notes = notes};
    if (!sources_convert(ctx, order, &self.converted, err) || !lay_base(&self, err) ||
        !lay_packages(&self, err) || !add_toolkit(&self, err) ||
        (order->recipe->run.len && !add_loader_cache(&self, err)) ||
        !stack_seal(&self.stack, "/" IMAGE_CUDA, err) || !configure(&self, err) ||
        !lay_files_and_steps(&self, err) || !lay_cudabox(&self, err) || !stack_finish(&self.stack, out, err))
        return false;
    check_user(&self);
    collect_notes(&self);
    image_seal(ctx->arena, out);
    return true;
}

bool assemble_packages(struct context *ctx, const struct assemble_order *order, struct image *image,
                       struct tree **tree, struct error *err)
{
    struct lock lock = *order->lock;
    lock.packages = (struct packages){};
    vec_each(package, &order->lock->packages)
        if (package->kind != PACKAGE_DEB)
            vec_push(ctx->arena, &lock.packages, *package);
    struct assemble_order baseless = *order;
    baseless.lock = &lock;
    struct strv notes = {};
    struct assembly self = {ctx, &baseless, stack_new(ctx, order->codec), .image = image, .notes = &notes};
    *tree = self.stack.tree;
    return convert_packages(ctx, order->fetcher, &lock, &lock.packages, order->codec, &self.converted, err) &&
           add_packages(&self, PACKAGE_CONDA, PACKAGE_PYTHON_SOURCE, err) && add_toolkit(&self, err) &&
           configure(&self, err);
}

bool assemble_workshop(struct context *ctx, const struct assemble_order *order,
                       const struct pieces *converted, struct tree **tree, struct map *env, struct error *err)
{
    struct image image = {.arch = order->lock->target.arch};
    struct strv notes = {};
    struct assembly self = {ctx, order, stack_new(ctx, order->codec), *converted, &image, &notes};
    if (!lay_base(&self, err) || !add_packages(&self, PACKAGE_CONDA, PACKAGE_PYTHON_SOURCE, err) ||
        !add_toolkit(&self, err) || !add_loader_cache(&self, err) || !configure(&self, err))
        return false;
    *tree = self.stack.tree;
    *env = image.env;
    return true;
}
