#include "resolve/pip/describe.h"

#include "base/limits.h"
#include "base/text.h"
#include "convert/tools.h"
#include "format/requirements.h"

#include <ctype.h>
#include <string.h>

enum {
    MOST_ROUNDS = 5
};

/* Most packages can describe themselves with Python alone, and then locking downloads nothing large. */
static struct lock small_image(struct arena *arena, const struct lock *lock)
{
    struct lock small = {.target = lock->target};
    struct strv roots = {};
    strv_add(arena, &roots, "python", "pip", "setuptools", "wheel", "packaging");
    small.packages = tools_closure(arena, &lock->packages, &roots);
    vec_each(package, &lock->packages)
        if (package->kind == PACKAGE_DEB)
            vec_push(arena, &small.packages, *package);
    return small;
}

static struct lock whole_image(struct arena *arena, const struct describer *describer)
{
    struct lock whole = {.target = describer->lock->target};
    vec_each(package, &describer->lock->packages)
        vec_push(arena, &whole.packages, *package);
    vec_each(package, describer->chosen)
        if (package->kind == PACKAGE_WHEEL && package->source)
            vec_push(arena, &whole.packages, *package);
    return whole;
}

static bool ask(const struct describer *describer, const struct description *so_far,
                const struct strv *provided, const json_t **report, struct error *err)
{
    struct arena *arena = describer->problem->uv->ctx->arena;
    const struct source_reader *reader = &describer->reader;
    struct lock small = small_image(arena, describer->lock), whole = whole_image(arena, describer);
    small.build_packages = whole.build_packages = so_far->tools;
    return reader->read(reader->state, &small, &so_far->package, provided, report, err) ||
           (provided->len && error_catch(err, ERROR_HOST) &&
            reader->read(reader->state, &whole, &so_far->package, provided, report, err));
}

/* The image's own versions come first: an extension must be built with the torch that will load it. */
static bool resolve_tools(const struct describer *describer, const struct strv *requires,
                          struct description *out, struct error *err)
{
    struct arena *arena = describer->problem->uv->ctx->arena;
    struct pip_problem problem = *describer->problem;
    problem.is_for_build = true;
    problem.query = (struct uv_query){.specs = *requires};
    vec_each(option, &describer->problem->query.options)
        if (text_starts_with(*option, "--trusted-host"))
            strv_add(arena, &problem.query.options, *option);
    strv_add(arena, &problem.query.options, "--only-binary=:all:");
    pip_prefer(arena, describer->chosen, &problem.query.preferences);
    pip_prefer(arena, &describer->pins->build_packages, &problem.query.preferences);

    struct pip_solution solution;
    if (!pip_solve(&problem, &solution, err) ||
        !pip_complete(problem.uv, &describer->pins->build_packages, &solution.packages, err))
        return error_context(err, "resolving what builds it");
    out->tools = solution.packages;
    struct strv names = {};
    vec_each(tool, &out->tools)
        strv_add(arena, &names, arena_printf(arena, "%s==%s", tool->name, tool->version));
    json_object_set_new(out->package.details, "build_with", json_from_strv(&names));
    return true;
}

/* They become lines of a requirements file, so they must be nothing more. */
static bool add_build_requires(struct arena *arena, const json_t *report, struct strv *provided,
                               struct error *err)
{
    struct strv requires = json_strings(arena, report, "build_requires");
    vec_each(spec, &requires) {
        if (!requirement_name(arena, *spec) || text_has_control(*spec) || strpbrk(*spec, "@\\") ||
            strstr(*spec, " -"))
            return error_set(err, ERROR_RECIPE,
                             "it is built with `%s`, and only packages from an index can be locked for that",
                             *spec);
        strv_add_unique(arena, provided, *spec);
    }
    return true;
}

static bool is_version(const char *text)
{
    return text && isdigit((unsigned char)*text) && strlen(text) < LIMIT_NAME_LENGTH &&
           !text[strspn(text, "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.+!_-")];
}

static bool take_report(struct arena *arena, const json_t *report, struct description *out, struct error *err)
{
    const json_t *metadata = json_object_get(report, "metadata");
    struct package *package = &out->package;
    const char *name = requirement_name(arena, json_text(metadata, "name") ?: "");
    const char *version = package->version ?: json_text(metadata, "version");
    if (!name || strlen(name) > LIMIT_NAME_LENGTH || text_equal(name, "unknown") || !is_version(version))
        return error_set(err, ERROR_RECIPE, "it gives no valid name and version");
    if (package->name && !text_equal(package->name, name))
        return error_set(err, ERROR_INTEGRITY, "it calls itself `%s`", name);
    out->fact = (struct uv_fact){name, version, json_strings(arena, metadata, "requires"),
                                 json_strings(arena, metadata, "extras"), .is_fixed = !package->name};
    package->name = name;
    package->version = version;
    out->needs_compiler = json_is_true(json_object_get(report, "needs_compiler"));
    out->needs_nvcc = json_is_true(json_object_get(report, "needs_nvcc"));
    return true;
}

bool describe_source(const struct describer *describer, const struct package *source, struct description *out,
                     struct error *err)
{
    struct arena *arena = describer->problem->uv->ctx->arena;
    *out = (struct description){*source};
    struct strv provided = {};
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        const json_t *report;
        if (!ask(describer, out, &provided, &report, err))
            return false;
        if (json_object_get(report, "metadata"))
            return take_report(arena, report, out, err);
        if (!add_build_requires(arena, report, &provided, err) ||
            !resolve_tools(describer, &provided, out, err))
            return false;
    }
    return error_set(err, ERROR_RECIPE, "it keeps asking for more packages to be built with");
}
