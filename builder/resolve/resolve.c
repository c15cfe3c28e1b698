#include "resolve/resolve.h"

#include "base/file.h"
#include "base/text.h"
#include "image/base.h"
#include "recipe/changes.h"
#include "resolve/conda.h"
#include "resolve/debian.h"
#include "resolve/nvidia.h"
#include "resolve/pip/pip.h"

#include <assert.h>
#include <strings.h>

enum {
    INDEX_MAX_AGE = 3600
};

struct resolution {
    struct context *ctx;
    struct fetcher *fetcher;
    const struct recipe *recipe;
    const struct catalog *catalog;
    struct pip_order pip_order;
    struct base_pin base;
    struct conda_channels channels;
    struct pip *pip;
    struct lock pins; /* what is kept of the earlier lock */
};

static bool settle_base(struct resolution *resolution, struct error *err)
{
    const struct recipe *recipe = resolution->recipe;
    const struct target *pinned = &resolution->pins.target;
    const struct base_release *release = catalog_base(resolution->catalog, recipe->base);
    if (release)
        resolution->base = (struct base_pin){release->name, release->glibc};
    return release ||
           base_pin(resolution->ctx, resolution->fetcher, recipe,
                    text_equal(pinned->arch, recipe->arch) ? pinned->base : nullptr, &resolution->base, err);
}

static bool needs_conda_compiler(const struct resolution *resolution, const struct target_choice *choice)
{
    return strv_contains(&choice->target.components, "nvcc") && toolkit_has_host_compiler(choice->release) &&
           !debian_has_compiler(resolution->catalog, &choice->target);
}

/* An image that is all NVIDIA's needs no channel, so it can be locked where none is reachable. */
static bool needs_conda(const struct resolution *resolution, const struct target_choice *choice)
{
    const struct recipe *recipe = resolution->recipe;
    return recipe->conda.len || recipe->pip.len || recipe->compat ||
           needs_conda_compiler(resolution, choice) ||
           supply_divide(resolution->ctx->arena, recipe, choice).conda.len;
}

static bool describe_conda(const struct resolution *resolution, const struct target_choice *choice,
                           struct conda_image *out, struct error *err)
{
    struct arena *arena = resolution->ctx->arena;
    const struct target *target = &choice->target;
    *out = (struct conda_image){
        .channels = &resolution->channels,
        .recipe = resolution->recipe,
        .choice = choice,
        .glibc = resolution->base.glibc,
        .cuda = target_cuda(resolution->catalog, target),
        .needs_compiler = needs_conda_compiler(resolution, choice),
        .pins = &resolution->pins.packages,
    };
    struct supply supply = supply_divide(arena, resolution->recipe, choice);
    out->needs_cudnn = strv_contains(&supply.conda, "cudnn");
    vec_each(component, &supply.conda) {
        if (text_equal(*component, "cudnn"))
            continue;
        if (!conda_has_component(arena, target->toolkit, *component))
            return error_set(err, ERROR_RECIPE, "conda-forge has no `%s` for toolkit %s", *component,
                             target->toolkit);
        strv_add(arena, &out->components, *component);
    }
    return true;
}

static bool try_conda(const struct resolution *resolution, const struct target_choice *choice, bool explain,
                      struct packages *out, struct error *err)
{
    struct conda_image image;
    return describe_conda(resolution, choice, &image, err) &&
           pip_choose_conda(resolution->pip, &image, explain, out, err);
}

/* Says which toolkits would do, if any would. */
static bool hint_at_toolkits(const struct resolution *resolution, struct error *err)
{
    struct arena *arena = resolution->ctx->arena;
    struct strv working = {};
    vec_each(release, &resolution->catalog->toolkits) {
        struct recipe other = *resolution->recipe;
        other.toolkit = release->version;
        other.driver = nullptr;
        other.compat = false;
        scoped_error struct error refusal = {};
        struct target_choices choices;
        if (target_choices(resolution->catalog, &other, &choices, &refusal) &&
            try_conda(resolution, &choices.items[0], false, nullptr, &refusal))
            strv_add(arena, &working, release->version);
    }
    return working.len && error_hint(err, "%s%sthese packages can be had with toolkit %s", err->hint ?: "",
                                     err->hint ? "; or " : "", strv_join(arena, &working, ", "));
}

/* The earlier lock's toolkit is a pin like any other, unless the recipe now names another driver. */
static void put_pinned_first(const struct resolution *resolution, struct target_choices *choices)
{
    const struct target *pinned = &resolution->pins.target;
    for (size_t i = 1; i < choices->len; i++) {
        struct target_choice choice = choices->items[i];
        if (!text_equal(choice.target.toolkit, pinned->toolkit) ||
            !text_equal(choice.target.driver, pinned->driver))
            continue;
        for (; i > 0; i--)
            choices->items[i] = choices->items[i - 1];
        choices->items[0] = choice;
        return;
    }
}

static bool choose_toolkit(const struct resolution *resolution, const struct target_choices *choices,
                           struct lock *out, struct error *err)
{
    vec_each(choice, choices) {
        out->target = choice->target;
        if (try_conda(resolution, choice, false, &out->packages, err))
            return true;
        if (!error_catch(err, ERROR_RECIPE))
            return false;
    }
    try_conda(resolution, &choices->items[0], true, nullptr, err);
    if (choices->len > 1)
        error_record_context(err, "trying toolkit %s, and in vain the %zu others that the recipe allows",
                             choices->items[0].target.toolkit, choices->len - 1);
    return hint_at_toolkits(resolution, err);
}

static void note_cudnn(struct arena *arena, struct lock *lock)
{
    const struct package *cudnn = lock_find(lock, PACKAGE_NVIDIA, "cudnn");
    cudnn = cudnn ? cudnn : lock_find(lock, PACKAGE_CONDA, "libcudnn");
    cudnn = cudnn ? cudnn : lock_find(lock, PACKAGE_CONDA, "cudnn");
    if (cudnn)
        lock->target.cudnn = version_truncate(arena, cudnn->version, 3);
}

static bool choose_packages(struct resolution *resolution, const struct target_choices *choices,
                            unsigned max_age, struct lock *out, struct error *err)
{
    struct context *ctx = resolution->ctx;
    assert(choices->items);
    struct nvidia_query nvidia = {
        ctx, resolution->fetcher, resolution->recipe, choices->items, &resolution->pins.packages, max_age};
    out->target = nvidia.choice->target;
    if (needs_conda(resolution, nvidia.choice) &&
        !(conda_channels_open(ctx, resolution->fetcher, resolution->recipe, max_age, &resolution->channels,
                              err) &&
          choose_toolkit(resolution, choices, out, err)))
        return false;
    while (!text_equal(nvidia.choice->target.toolkit, out->target.toolkit))
        nvidia.choice++;
    return nvidia_resolve(&nvidia, &out->packages, err);
}

static bool resolve(struct resolution *resolution, unsigned max_age, struct lock *out, struct error *err)
{
    struct context *ctx = resolution->ctx;
    struct recipe *recipe = arena_make(ctx->arena, struct recipe);
    struct target_choices choices;
    if (!nvidia_identify(ctx, resolution->fetcher, resolution->recipe, recipe, err) ||
        !target_choices(resolution->catalog, recipe, &choices, err) || !settle_base(resolution, err))
        return false;
    resolution->recipe = recipe;
    vec_each(choice, &choices)
        choice->target.base = resolution->base.name;
    put_pinned_first(resolution, &choices);

    resolution->pip_order.pins = &resolution->pins;
    resolution->pip_order.max_age = max_age;
    if (!pip_open(&resolution->pip_order, &resolution->pip, err) ||
        !choose_packages(resolution, &choices, max_age, out, err) ||
        !debian_resolve(ctx, resolution->fetcher, recipe, &out->target, &resolution->pins.packages, max_age,
                        &out->packages, err))
        return false;
    note_cudnn(ctx->arena, out);
    if (!pip_resolve(resolution->pip, out, err))
        return false;
    lock_sort(out);
    return true;
}

static bool is_named(const struct strv *names, const char *name)
{
    vec_each(each, names)
        if (strcasecmp(*each, name) == 0)
            return true;
    return false;
}

static struct packages without_named(struct arena *arena, const struct packages *packages,
                                     const struct strv *names, struct strv *known)
{
    struct packages kept = {};
    vec_each(package, packages) {
        strv_add(arena, known, package->name);
        if (!is_named(names, package->name))
            vec_push(arena, &kept, *package);
    }
    return kept;
}

static bool keep_pins(struct arena *arena, const struct lock *earlier, const struct resolve_options *options,
                      struct lock *pins, struct error *err)
{
    if (options->update && !options->names.len)
        return true;
    struct strv known = {};
    pins->target = earlier->target;
    if (base_is_image(earlier->target.base))
        strv_add(arena, &known, "base");
    if (is_named(&options->names, "base"))
        pins->target.base = nullptr;
    pins->packages = without_named(arena, &earlier->packages, &options->names, &known);
    pins->build_packages = without_named(arena, &earlier->build_packages, &options->names, &known);
    vec_each(name, &options->names) {
        if (is_named(&known, *name))
            continue;
        const char *nearest = text_nearest(*name, &known);
        error_set(err, ERROR_USAGE, "the lock has no package `%s` to update", *name);
        return nearest && error_hint(err, "did you mean `%s`?", nearest);
    }
    return true;
}

static void show_changes(struct context *ctx, const struct lock *earlier, const struct lock *lock)
{
    if (earlier->target.base && !text_equal(earlier->target.base, lock->target.base))
        ui_step(ctx->ui, "Changed", "the base to %s", lock->target.base);
    struct package_changes changes = changes_between(ctx->arena, earlier, lock);
    vec_each(change, &changes)
        if (earlier->packages.len)
            ui_step(ctx->ui, change_verb(change), "%s", change_describe(ctx->arena, change));
}

static bool write_lock(struct context *ctx, const char *path, const struct lock *earlier,
                       const struct lock *lock, struct error *err)
{
    const char *text = lock_format(ctx->arena, lock);
    if (earlier->target.toolkit && text_equal(text, lock_format(ctx->arena, earlier)))
        return true;
    if (!file_write(path, text_bytes(text), 0666, err))
        return false;
    show_changes(ctx, earlier, lock);
    ui_step(ctx->ui, "Locked", "%zu packages in %s", lock->packages.len, path);
    return true;
}

static bool refuse_to_lock(const char *path, const struct recipe *recipe, bool exists, struct error *err)
{
    if (exists)
        error_set(err, ERROR_RECIPE,
                  "`%s` has changed since `%s` was written, and --locked forbids locking again", recipe->path,
                  path);
    else
        error_set(err, ERROR_RECIPE, "there is no `%s`, and --locked forbids writing it", path);
    return error_hint(err, "run `cudabox lock %s` and review the change", recipe->path);
}

bool resolve_lock(struct context *ctx, struct fetcher *fetcher, const struct recipe *recipe,
                  const struct resolve_options *options, struct lock *out, struct error *err)
{
    const char *path = lock_path(ctx->arena, recipe->path);
    struct lock earlier = {};
    bool exists = lock_load(ctx->arena, path, &earlier, err);
    if (!exists && !error_catch(err, ERROR_NOT_FOUND))
        return false;
    struct pip_order pip = {ctx, fetcher, .reader = options->reader};
    if (!pip_requirements_read(ctx->arena, recipe, &pip.requirements, err))
        return false;
    mirrors_lend(fetch_mirrors(fetcher), strv_join(ctx->arena, &pip.requirements.places, " "));
    struct sha256 request = lock_request(recipe);
    request = pip_requirements_digest(ctx->arena, &pip.requirements, &request);
    if (exists && !options->update && sha256_equal(&earlier.request, &request)) {
        *out = earlier;
        return true;
    }
    if (options->locked)
        return refuse_to_lock(path, recipe, exists, err);

    struct resolution resolution = {ctx, fetcher, recipe, catalog_load(ctx->arena), pip};
    *out = (struct lock){.request = request};
    if (exists && !keep_pins(ctx->arena, &earlier, options, &resolution.pins, err))
        return false;
    if (!resolve(&resolution, options->update ? 0 : INDEX_MAX_AGE, out, err))
        return error_context(err, "locking `%s`", recipe->path);
    return write_lock(ctx, path, &earlier, out, err);
}
