#include "assemble/sources.h"

#include "assemble/backend.h"
#include "base/text.h"
#include "convert/convert.h"
#include "resolve/pip/installed.h"

struct building {
    struct context *ctx;
    const struct assemble_order *order;
    struct map built;    /* name → piece */
    struct strv started; /* names */
};

static bool is_tool_for(struct arena *arena, const struct package *tool, const struct package *source)
{
    if (tool->kind == PACKAGE_CONDA)
        return json_is_true(json_object_get(source->details, "needs_compiler"));
    struct strv wanted = json_strings(arena, source->details, "build_with");
    return strv_contains(&wanted, arena_printf(arena, "%s==%s", tool->name, tool->version));
}

/* What is installed while `source` is built: its tools, in the place of other versions of them, and of other
 * source packages those in `built`. */
static struct lock workshop_lock(struct arena *arena, const struct lock *lock, const struct package *source,
                                 const struct map *built)
{
    struct packages installed = {}, tools = {};
    vec_each(tool, &lock->build_packages)
        if (is_tool_for(arena, tool, source))
            vec_push(arena, &tools, *tool);
    vec_each(package, &lock->packages)
        if (package->kind != PACKAGE_PYTHON_SOURCE || map_get(built, package->name))
            vec_push(arena, &installed, *package);
    struct lock workshop = {.target = lock->target, .packages = installed_with(arena, &installed, &tools)};
    lock_sort(&workshop);
    return workshop;
}

/* Source packages come last in a lock. */
static bool convert_others(struct context *ctx, const struct assemble_order *order, struct pieces *out,
                           struct error *err)
{
    struct packages others = order->lock->packages;
    while (others.len && others.items[others.len - 1].kind == PACKAGE_PYTHON_SOURCE)
        others.len--;
    return convert_packages(ctx, order->fetcher, order->lock, &others, order->codec, out, err);
}

/* `provided` is null to build a wheel. */
static bool run_backend(struct context *ctx, struct assemble_order order, const struct package *source,
                        const struct map *built, const struct strv *provided, struct download *result,
                        struct error *err)
{
    struct lock workshop = workshop_lock(ctx->arena, order.lock, source, built);
    order.lock = &workshop;
    struct backend_job job = {&order, source, built, provided};
    if (!backend_prepare(ctx, &job, result, err))
        return false;
    if (result->file)
        return true;
    struct pieces converted;
    if (!convert_others(ctx, &order, &converted, err))
        return false;
    while (converted.len < workshop.packages.len)
        vec_push(ctx->arena, &converted, map_get(built, workshop.packages.items[converted.len].name));
    struct tree *tree;
    struct map env;
    return assemble_workshop(ctx, &order, &converted, &tree, &env, err) &&
           backend_run(ctx, &job, tree, &env, result, err);
}

static bool build(struct building *self, const struct package *source, struct error *err);

/* A setup.py may import what the package depends on. */
static bool build_dependencies(struct building *self, const struct package *source, struct map *out,
                               struct error *err)
{
    struct arena *arena = self->ctx->arena;
    const struct lock *lock = self->order->lock;
    struct strv names = json_strings(arena, source->details, "depends");
    for (size_t i = 0; i < names.len; i++) {
        const struct package *other = lock_find(lock, PACKAGE_PYTHON_SOURCE, names.items[i]);
        if (other && !build(self, other, err))
            return false;
        if (other)
            map_put(arena, out, other->name, map_get(&self->built, other->name));
        other = other ?: lock_find(lock, PACKAGE_WHEEL, names.items[i]);
        struct strv more = json_strings(arena, other ? other->details : nullptr, "depends");
        vec_each(name, &more)
            strv_add_unique(arena, &names, *name);
    }
    return true;
}

static bool build(struct building *self, const struct package *source, struct error *err)
{
    struct context *ctx = self->ctx;
    const struct assemble_order *order = self->order;
    if (strv_contains(&self->started, source->name))
        return true;
    strv_add(ctx->arena, &self->started, source->name);
    struct map dependencies = {};
    struct download result;
    if (!build_dependencies(self, source, &dependencies, err))
        return false;
    if (!run_backend(ctx, *order, source, &dependencies, nullptr, &result, err))
        return error_context(err, "building %s %s from source", source->name, source->version);

    struct package wheel = {PACKAGE_WHEEL, result.file, source->name,   source->version, "", "",
                            result.sha256, result.size, source->details};
    struct pieces piece;
    if (!convert_packages(ctx, order->fetcher, order->lock, &(struct packages){&wheel, 1}, order->codec,
                          &piece, err))
        return false;
    map_put(ctx->arena, &self->built, source->name, piece.items[0]);
    return true;
}

bool sources_convert(struct context *ctx, const struct assemble_order *order, struct pieces *out,
                     struct error *err)
{
    struct building self = {ctx, order};
    if (!convert_others(ctx, order, out, err))
        return false;
    while (out->len < order->lock->packages.len) {
        const struct package *source = &order->lock->packages.items[out->len];
        if (!build(&self, source, err))
            return false;
        vec_push(ctx->arena, out, map_get(&self.built, source->name));
    }
    return true;
}

static bool read_source(void *state, const struct lock *lock, const struct package *source,
                        const struct strv *provided, const json_t **report, struct error *err)
{
    const struct building *self = state;
    struct assemble_order order = *self->order;
    order.lock = lock;
    struct download result;
    return run_backend(self->ctx, order, source, &(struct map){}, provided, &result, err) &&
           json_read_file(self->ctx->arena, result.file, (json_t **)report, err);
}

struct source_reader sources_reader(struct context *ctx, const struct assemble_order *order)
{
    return (struct source_reader){
        read_source, arena_copy(ctx->arena, &(struct building){ctx, order}, sizeof(struct building))};
}
