#include "resolve/pip/pip.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "convert/python.h"
#include "convert/tools.h"
#include "format/matchspec.h"
#include "resolve/pip/installed.h"

#define TOOLS_GLIBC "2.17" /* the oldest that conda-forge builds for */

/* conda's packages with one Python, and uv's answer on top of them. */
struct attempt {
    struct conda_image image;
    struct lock conda;
    struct uv uv;
    struct pip_solution solution;
    size_t sources; /* how many of its packages must be built */
};

struct pip {
    struct pip_order order;
    const char *uv;
    struct attempt chosen;
    struct strv hopeless, hopeful; /* CUDA's major versions that were tried; "" stands for all */
};

/* For programs that run on the host, whatever the recipe's platform. */
static bool solve_tool(const struct pip *pip, const struct recipe *from, const char *spec,
                       const struct packages *pins, struct packages *out, struct error *err)
{
    const struct pip_order *order = &pip->order;
    struct conda_channels channels;
    struct conda_query query = {
        &channels, {&(struct conda_want){spec, "cudabox needs"}, 1}, .glibc = TOOLS_GLIBC, .pins = pins};
    return conda_channels_open(order->ctx, order->fetcher, from, order->max_age, &channels, err) &&
           (conda_solve(&query, out, err) || conda_explain(&query, err));
}

static bool install_uv(struct pip *pip, struct error *err)
{
    struct context *ctx = pip->order.ctx;
    struct recipe tools = {.arch = HOST_ARCH};
    strv_add(ctx->arena, &tools.channels, "conda-forge");
    struct lock lock = {.target.arch = HOST_ARCH};
    const char *prefix;
    if (!solve_tool(pip, &tools, json_text(embedded_json(ctx->arena, "pip.json"), "uv"), nullptr,
                    &lock.packages, err) ||
        !tools_install(ctx, pip->order.fetcher, &lock, &lock.packages, CODEC_ZSTD, &prefix, err))
        return error_context(err, "getting uv, which resolves `pip`");
    pip->uv = path_join(ctx->arena, prefix, "bin/uv");
    return true;
}

bool pip_open(const struct pip_order *order, struct pip **out, struct error *err)
{
    struct arena *arena = order->ctx->arena;
    const struct recipe *recipe = order->requirements.recipe;
    *out = arena_make(arena, struct pip);
    (*out)->order = *order;
    vec_each(place, &order->requirements.places) {
        const char *path = pip_local_path(arena, recipe, *place);
        if (path && !file_exists(path))
            return error_set(err, ERROR_RECIPE, "`pip` names `%s`, but there is no such file or folder",
                             *place);
    }
    return !recipe->pip.len || install_uv(*out, err);
}

static struct pip_problem pose(const struct pip *pip, const struct attempt *attempt)
{
    const struct pip_requirements *requirements = &pip->order.requirements;
    struct pip_problem problem = {
        &attempt->uv, &attempt->conda.packages, version_field(attempt->image.choice->target.toolkit, 0),
        .query = {requirements->specs, requirements->constraints, requirements->options}};
    pip_prefer(pip->order.ctx->arena, &pip->order.pins->packages, &problem.query.preferences);
    return problem;
}

/* Where `pip` wants another version of what conda brings, conda is asked for that one. */
static bool solve_conda(const struct pip *pip, struct attempt *attempt, bool explain, struct error *err)
{
    if (!conda_resolve(&attempt->image, explain, &attempt->conda.packages, err))
        return false;
    struct conda_image limited = attempt->image;
    limited.limits =
        installed_limits(pip->order.ctx->arena, &pip->order.requirements, &attempt->conda.packages);
    scoped_error struct error left_to_uv = {};
    struct packages fitting = {};
    if (limited.limits.len && conda_resolve(&limited, false, &fitting, &left_to_uv))
        *attempt = (struct attempt){limited, {.packages = fitting}};
    return true;
}

static bool solve_pip(const struct pip *pip, struct attempt *attempt, struct error *err)
{
    const struct pip_order *order = &pip->order;
    attempt->uv =
        (struct uv){order->ctx, order->fetcher,       &order->requirements,
                    pip->uv,    attempt->image.glibc, lock_find(&attempt->conda, PACKAGE_CONDA, "python")};
    struct pip_problem problem = pose(pip, attempt);
    if (!pip_solve(&problem, &attempt->solution, err))
        return false;
    vec_each(package, &attempt->solution.packages)
        attempt->sources += package->kind == PACKAGE_PYTHON_SOURCE;
    return true;
}

/* Specs, best first. The newest Python is not among the first, because wheels for it come late. */
static struct strv python_choices(const struct pip *pip)
{
    struct arena *arena = pip->order.ctx->arena;
    struct strv choices = {}, usual = json_strings(arena, embedded_json(arena, "pip.json"), "pythons");
    const char *pinned = python_version(arena, pip->order.pins);
    bool is_named = false;
    vec_each(spec, &pip->order.requirements.recipe->conda)
        is_named |= text_equal(matchspec_name(arena, *spec), "python");
    if (pinned && !is_named)
        strv_add(arena, &choices, arena_printf(arena, "python %s.*", pinned));
    for (size_t i = 0; i < usual.len && !is_named; i++)
        strv_add_unique(arena, &choices, arena_printf(arena, "python %s.*", usual.items[i]));
    strv_add(arena, &choices, "python");
    return choices;
}

struct search {
    struct attempt best; /* has no `uv.python` until one is found */
    bool minded_cuda;
    struct strv tried; /* versions of Python */
};

/* A conflict is no failure here: `conflict` keeps uv's first, or its first that is about CUDA. */
static bool try_python(const struct pip *pip, struct attempt attempt, struct search *search,
                       struct error *conflict, struct error *err)
{
    if (!solve_conda(pip, &attempt, false, err))
        return error_catch(err, ERROR_RECIPE);
    const char *version = python_version(pip->order.ctx->arena, &attempt.conda);
    if (strv_contains(&search->tried, version))
        return true;
    strv_add(pip->order.ctx->arena, &search->tried, version);
    if (solve_pip(pip, &attempt, err)) {
        if (!search->best.uv.python || attempt.sources < search->best.sources)
            search->best = attempt;
        return true;
    }
    if (err->kind != ERROR_RECIPE)
        return false;
    if (!conflict->kind || attempt.solution.minded_cuda > search->minded_cuda)
        error_move(conflict, err);
    error_clear(err);
    search->minded_cuda |= attempt.solution.minded_cuda;
    return true;
}

/* The first Python that has wheels of everything, or else the one that leaves the least to build. */
static bool search_pythons(const struct pip *pip, const struct conda_image *image, struct search *search,
                           struct error *err)
{
    struct arena *arena = pip->order.ctx->arena;
    struct strv choices = python_choices(pip);
    const char *pinned = python_version(arena, pip->order.pins);
    scoped_error struct error conflict = {};
    struct attempt attempt = {*image};
    vec_each(choice, &choices) {
        attempt.image.python = *choice;
        if (!try_python(pip, attempt, search, &conflict, err))
            return false;
        if (search->best.uv.python &&
            (!search->best.sources || text_equal(pinned, python_version(arena, &search->best.conda))))
            return true;
    }
    if (search->best.uv.python)
        return true;
    return conflict.kind ? error_move(err, &conflict)
                         : error_set(err, ERROR_RECIPE, "conda has no Python that fits");
}

bool pip_choose_conda(struct pip *pip, const struct conda_image *image, bool explain, struct packages *out,
                      struct error *err)
{
    struct arena *arena = pip->order.ctx->arena;
    if (!pip->uv)
        return conda_resolve(image, explain, out, err);
    struct conda_image with_python = *image;
    with_python.python = "python";
    const char *major = version_truncate(arena, image->choice->target.toolkit, 1);
    if (!conda_resolve(&with_python, explain, nullptr, err))
        return false;
    if (!explain && (strv_contains(&pip->hopeless, major) || strv_contains(&pip->hopeless, "")))
        return error_set(err, ERROR_RECIPE, "`pip` cannot be met");
    if (!out && strv_contains(&pip->hopeful, major))
        return true;

    struct search search = {};
    if (!search_pythons(pip, image, &search, err)) {
        if (search.tried.len)
            strv_add(arena, &pip->hopeless, search.minded_cuda ? major : "");
        return false;
    }
    strv_add(arena, &pip->hopeful, major);
    pip->chosen = search.best;
    for (size_t i = 0; out && i < search.best.conda.packages.len; i++)
        vec_push(arena, out, search.best.conda.packages.items[i]);
    return true;
}

static bool check_hashes(const struct pip_requirements *requirements, const struct packages *packages,
                         struct error *err)
{
    vec_each(package, packages) {
        const struct strv *allowed = map_get(&requirements->hashes, package->name);
        if (allowed && !strv_contains(allowed, package->sha256.hex))
            return error_set(err, ERROR_INTEGRITY,
                             "the SHA-256 of %s %s is %s, which is not among its hashes in `pip`",
                             package->name, package->version, package->sha256.hex);
    }
    return true;
}

/* Bytecode is the same on every platform, so an Arm image's can be compiled where most images are built. */
static void add_bytecode_compiler(const struct pip *pip, struct lock *lock)
{
    struct arena *arena = pip->order.ctx->arena;
    const char *version = python_version(arena, lock);
    struct recipe common = *pip->order.requirements.recipe;
    common.arch = "amd64";
    scoped_error struct error told_when_needed = {};
    if (version && !text_equal(lock->target.arch, common.arch))
        solve_tool(pip, &common, arena_printf(arena, "python %s.*", version),
                   &pip->order.pins->build_packages, &lock->build_packages, &told_when_needed);
}

bool pip_resolve(struct pip *pip, struct lock *lock, struct error *err)
{
    if (pip->uv) {
        const struct source_order order = {pose(pip, &pip->chosen), &pip->chosen.image,
                                           &pip->order.requirements, pip->order.pins, pip->order.reader};
        struct packages *packages = &pip->chosen.solution.packages;
        if (!sources_resolve(&order, lock, packages, err) || !check_hashes(order.requirements, packages, err))
            return false;
        lock->packages = installed_with(pip->order.ctx->arena, &lock->packages, packages);
    }
    add_bytecode_compiler(pip, lock);
    return true;
}
