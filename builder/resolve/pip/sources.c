#include "resolve/pip/sources.h"

#include "base/path.h"
#include "base/text.h"
#include "base/url.h"
#include "fetch/git.h"
#include "format/requirements.h"
#include "resolve/pip/installed.h"

#include <string.h>

enum {
    MOST_SOURCES = 200
};

struct locking {
    struct arena *arena;
    const struct source_order *order;
    struct lock *lock;
    struct packages *packages;
    struct map described; /* "name version" → struct description */
    struct strv specs;    /* for the sources that requirements point at */
    size_t pointed;       /* how many of those are described */
    struct strv followed; /* URLs among their dependencies */
};

static const char *key_of(struct arena *arena, const struct package *package)
{
    return arena_printf(arena, "%s %s", package->name, package->version);
}

static struct description *description_of(const struct locking *self, const struct package *package)
{
    return map_get(&self->described, key_of(self->arena, package));
}

static bool is_same_detail(const struct package *a, const struct package *b, const char *key)
{
    return text_equal(json_text(a->details, key), json_text(b->details, key));
}

/* A branch stays at its pinned commit until that package is updated. */
static bool pin_commit(const struct locking *self, const char *ref, struct package *package,
                       struct error *err)
{
    const char *as_of = self->order->requirements->recipe->as_of, *version = nullptr;
    json_object_update_new(package->details, json_pack("{ss* ss*}", "ref", ref, "as_of", as_of));
    struct download commit = {package->source};
    vec_each(pin, &self->order->pins->packages)
        if (text_equal(pin->source, package->source) && is_same_detail(pin, package, "ref") &&
            is_same_detail(pin, package, "as_of") && is_same_detail(pin, package, "subdirectory")) {
            commit = (struct download){pin->source, pin->path, pin->sha256, pin->size};
            version = json_text(pin->details, "git_version");
        }
    if (!version && !git_pin(self->order->problem.uv->fetcher, ref, as_of, &commit, &version, err))
        return false;
    package->path = commit.path;
    package->sha256 = commit.sha256;
    package->size = commit.size;
    json_object_set_new(package->details, "git_version", json_string(version));
    return true;
}

static bool pin_source(const struct locking *self, const struct pip_source *source, struct package *out,
                       struct error *err)
{
    struct arena *arena = self->arena;
    const struct source_order *order = self->order;
    *out = (struct package){
        PACKAGE_PYTHON_SOURCE, url_scrub(arena, source->location), .build = "", .path = "",
        .details = json_keep(arena, json_pack("{ss* so*}", "subdirectory", source->subdirectory, "editable",
                                              source->editable ? json_true() : nullptr))};
    if (source->kind == SOURCE_GIT)
        return pin_commit(self, source->ref, out, err);
    if (source->kind == SOURCE_FOLDER) {
        out->source = url_to_path(arena, out->source) ?: out->source;
        return true;
    }
    return pip_complete(order->problem.uv, &(struct packages){}, &(struct packages){out, 1}, err) &&
           (!source->sha256 || text_equal(source->sha256, out->sha256.hex) ||
            error_set(err, ERROR_INTEGRITY, "its SHA-256 is %s, not the one in `pip`", out->sha256.hex));
}

static bool is_of_unused_extra(struct arena *arena, const char *marker, const char *extras)
{
    const char *test = strstr(marker, "extra ==");
    struct strv used = strv_split(arena, extras, "[], "), words = strv_split(arena, test, " =\"')");
    return words.len > 1 && !strv_contains(&used, words.items[1]);
}

/* A dependency by URL becomes a requirement of its own. It must not reach into the user's files. */
static bool follow_urls(struct locking *self, struct uv_fact *fact, const char *extras, struct error *err)
{
    static const char *const remote[] = {"http://*",      "https://*",   "git+http://*",
                                         "git+https://*", "git+ssh://*", nullptr};
    struct arena *arena = self->arena;
    vec_each(spec, &fact->requires) {
        const char *sign = *spec + strcspn(*spec, "@;"), *marker = strchrnul(*spec, ';');
        if (*sign != '@')
            continue;
        const char *wanted = arena_copy(arena, *spec, (size_t)(marker - *spec));
        *spec = arena_printf(arena, "%.*s%s", (int)(sign - *spec), *spec, marker);
        if (is_of_unused_extra(arena, marker, extras) || strv_contains(&self->followed, wanted))
            continue;
        if (!text_matches_any(sign + strspn(sign, "@ "), remote) || text_has_control(wanted))
            return error_set(err, ERROR_RECIPE, "it depends on `%s`, which is no remote URL",
                             url_scrub(arena, wanted));
        strv_add(arena, &self->followed, wanted);
        if (!pip_requirements_add(arena, self->order->requirements, wanted, err))
            return false;
    }
    return true;
}

static bool describe(struct locking *self, const struct package *source, const char *extras,
                     struct description **out, struct error *err)
{
    const struct source_order *order = self->order;
    const struct describer describer = {order->reader, &order->problem, order->pins, self->lock,
                                        self->packages};
    if (self->described.entries.len >= MOST_SOURCES)
        return error_set(err, ERROR_RECIPE, "more than %d source packages are needed", MOST_SOURCES);
    *out = arena_make(self->arena, struct description);
    return describe_source(&describer, source, *out, err) && follow_urls(self, &(*out)->fact, extras, err);
}

static bool describe_pointed(struct locking *self, struct pip_source source, struct error *err)
{
    struct arena *arena = self->arena;
    struct package package;
    struct description *found;
    if (!pin_source(self, &source, &package, err) || !describe(self, &package, source.extras, &found, err))
        return false;
    const char *name = found->package.name;
    struct map installed = installed_by_conda(arena, &self->lock->packages);
    if (map_get(&installed, name)) {
        error_set(err, ERROR_RECIPE, "it is `%s`, which conda installs too", name);
        return error_hint(err, "remove one of the two: `pip` never replaces conda's packages");
    }
    /* What the recipe points at comes first, and outranks a dependency's URL for the same name. */
    bool is_known = false;
    map_each(entry, &self->described) {
        const struct uv_fact *fact = &((const struct description *)entry->value)->fact;
        is_known |= fact->is_fixed && text_equal(fact->name, name);
    }
    if (!is_known)
        map_put(arena, &self->described, key_of(arena, &found->package), found);
    strv_add(arena, &self->specs, arena_printf(arena, "%s%s %s", name, source.extras, source.marker));
    return true;
}

/* `*learnt` is set if the packages must be chosen again. */
static bool describe_new(struct locking *self, bool *learnt, struct error *err)
{
    const struct pip_requirements *requirements = self->order->requirements;
    size_t before = self->described.entries.len;
    for (; self->pointed < requirements->sources.len; self->pointed++) {
        struct pip_source source = requirements->sources.items[self->pointed];
        if (!describe_pointed(self, source, err))
            return error_context(err, "reading `%s` in `pip`", url_scrub(self->arena, source.location));
    }
    *learnt = self->described.entries.len > before; /* what they need may change the rest */
    for (size_t i = 0; i < self->packages->len && !*learnt; i++) {
        const struct package *package = &self->packages->items[i];
        struct description *found;
        if (package->kind != PACKAGE_PYTHON_SOURCE || description_of(self, package))
            continue;
        if (!describe(self, package, "", &found, err))
            return error_context(err, "reading %s %s, which has no wheel for this image", package->name,
                                 package->version);
        map_put(self->arena, &self->described, key_of(self->arena, package), found);
    }
    *learnt = self->described.entries.len > before;
    return true;
}

static bool choose_again(struct locking *self, struct error *err)
{
    struct pip_problem problem = self->order->problem;
    problem.query.specs = (struct strv){};
    strv_add_array(self->arena, &problem.query.specs, self->order->requirements->specs.items);
    strv_add_array(self->arena, &problem.query.specs, self->specs.items);
    map_each(entry, &self->described)
        vec_push(self->arena, &problem.query.facts, ((const struct description *)entry->value)->fact);
    struct pip_solution solution;
    if (!pip_solve(&problem, &solution, err))
        return false;
    *self->packages = solution.packages;
    return true;
}

static bool has_file(const struct packages *packages, const struct package *wanted)
{
    vec_each(package, packages)
        if (sha256_equal(&package->sha256, &wanted->sha256))
            return true;
    return false;
}

/* conda's, for the build alone. Only the libraries that its output needs enter the image. */
static bool add_compiler(const struct locking *self, struct error *err)
{
    static const char *const run_time[] = {"libgcc",       "libgcc-ng", "libstdcxx",
                                           "libstdcxx-ng", "libgomp",   nullptr};
    struct lock *lock = self->lock;
    struct packages pins = {}, with_compiler = {};
    vec_each(package, &self->order->pins->build_packages)
        vec_push(self->arena, &pins, *package);
    vec_each(package, &lock->packages) {
        if (text_equal(package->name, "g++") || text_starts_with(package->name, "gxx_impl_"))
            return true;
        vec_push(self->arena, &pins, *package);
    }
    struct conda_image image = *self->order->image;
    image.needs_compiler = true;
    image.pins = &pins;
    if (!conda_resolve(&image, true, &with_compiler, err))
        return error_context(err, "choosing a compiler for source packages");
    vec_each(package, &with_compiler) {
        struct packages *list =
            text_matches_any(package->name, run_time) ? &lock->packages : &lock->build_packages;
        if (!lock_find(lock, PACKAGE_CONDA, package->name))
            vec_push(self->arena, list, *package);
    }
    return true;
}

static bool settle(const struct locking *self, struct package *package, const struct description *found,
                   struct error *err)
{
    struct lock *lock = self->lock;
    json_object_set(found->package.details, "depends", json_object_get(package->details, "depends"));
    *package = found->package;
    vec_each(tool, &found->tools)
        if (!has_file(self->packages, tool) && !has_file(&lock->build_packages, tool))
            vec_push(self->arena, &lock->build_packages, *tool);
    if (found->needs_nvcc && !strv_contains(&lock->target.components, "nvcc")) {
        error_set(err, ERROR_RECIPE, "%s has a CUDA extension, and the image has no nvcc to build it",
                  package->name);
        return error_hint(err, "add \"nvcc\" to the recipe's \"components\"");
    }
    if (found->needs_compiler)
        json_object_set(package->details, "needs_compiler", json_true());
    return true;
}

bool sources_resolve(const struct source_order *order, struct lock *lock, struct packages *packages,
                     struct error *err)
{
    struct locking self = {order->problem.uv->ctx->arena, order, lock, packages};
    for (bool learnt = true; learnt;)
        if (!pip_complete(order->problem.uv, &order->pins->packages, packages, err) ||
            !describe_new(&self, &learnt, err) || (learnt && !choose_again(&self, err)))
            return false;

    bool needs_compiler = false;
    vec_each(package, packages) {
        const struct description *found = description_of(&self, package);
        if (found && !settle(&self, package, found, err))
            return false;
        needs_compiler |= found && found->needs_compiler;
    }
    return !needs_compiler || add_compiler(&self, err);
}
