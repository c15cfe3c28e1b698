#include "resolve/conda.h"

#include "base/embedded.h"
#include "base/text.h"
#include "resolve/conda_offers.h"

#include <string.h>

/* From CUDA 12 on each component is a package; before, one package holds all the libraries. For a component,
 * `headers` come with nvcc, and so do `extras` where the channels have them for the toolkit. The
 * platform is added to a name that ends with "_". */
static const json_t *component_table(struct arena *arena, const char *toolkit)
{
    const json_t *tables = embedded_json(arena, "components.json");
    return json_object_get(tables, version_field(toolkit, 0) >= 12 ? "split" : "whole");
}

bool conda_has_component(struct arena *arena, const char *toolkit, const char *component)
{
    return json_object_get(component_table(arena, toolkit), component);
}

static void want(struct conda_query *query, const char *reason, const char *spec)
{
    vec_push(query->channels->arena, &query->wants, (struct conda_want){spec, reason});
}

static void limit(struct conda_query *query, const char *reason, const char *spec)
{
    vec_push(query->channels->arena, &query->limits, (struct conda_want){spec, reason});
}

static const struct conda_build *first_match(const struct conda_channels *channels, const char *text)
{
    scoped_error struct error unreadable = {};
    struct matchspec spec;
    if (matchspec_parse(channels->arena, text, &spec, &unreadable))
        vec_each(build, conda_channels_first(channels, spec.name))
            if (conda_build_matches(*build, &spec))
                return *build;
    return nullptr;
}

/* Components have versions of their own. The metapackages under cuda-toolkit say which make up an update. */
static void limit_to_update(struct conda_query *query, const char *reason, const char *update)
{
    static const char *const parts[] = {"cuda-* *.\\*", "libcu* *.\\*", "libn[pv]* *.\\*", "nsight-* *.\\*",
                                        nullptr};
    struct arena *arena = query->channels->arena;
    struct strv specs = {};
    strv_add(arena, &specs, arena_printf(arena, "cuda-toolkit %s.*", update));
    if (!first_match(query->channels, specs.items[0]))
        want(query, arena_printf(arena, "the list of what is in toolkit %s comes from", update),
             specs.items[0]);
    for (size_t i = 0; i < specs.len; i++) {
        limit(query, reason, specs.items[i]);
        const struct conda_build *build = first_match(query->channels, specs.items[i]);
        for (size_t j = 0; build && j < build->record.depends.len; j++)
            if (text_matches_any(build->record.depends.items[j], parts))
                strv_add_unique(arena, &specs, build->record.depends.items[j]);
    }
}

static void limit_to_toolkit(struct conda_query *query, const struct target_choice *choice)
{
    struct arena *arena = query->channels->arena;
    const char *toolkit = choice->target.toolkit, *prefix = choice->toolkit_prefix;
    const char *reason = arena_printf(arena, "toolkit %s allows only", prefix);
    limit(query, reason, arena_printf(arena, "cuda-version %s.*", toolkit));
    limit(query, reason, arena_printf(arena, "cudatoolkit %s.*", prefix));
    /* NVIDIA's own channel does not tie its packages to cuda-version. */
    limit(query, reason, arena_printf(arena, "cuda-cudart %s.*", toolkit));
    limit(query, reason, arena_printf(arena, "cuda-nvcc %s.*", toolkit));
    if (version_field(toolkit, 0) >= 12 && version_fields(prefix) > 2)
        limit_to_update(query, reason, prefix);
}

static void want_cudnn(struct conda_query *query, const struct target_choice *choice)
{
    struct arena *arena = query->channels->arena;
    want(query, "`cudnn` needs",
         *choice->cudnn_prefix ? arena_printf(arena, "cudnn %s.*", choice->cudnn_prefix) : "cudnn");
    const char *below = choice->cudnn_below ? arena_printf(arena, ",<%s", choice->cudnn_below) : "";
    limit(query, "the toolkit and `gpus` allow only",
          arena_printf(arena, "cudnn >=%s%s", choice->cudnn_from, below));
}

/* The oldest branch that serves the toolkit, because each new one supports fewer old drivers. */
static void want_compat(struct conda_query *query, const struct target_choice *choice)
{
    struct arena *arena = query->channels->arena;
    const char *needed = choice->release->driver, *oldest = nullptr;
    vec_each(build, conda_channels_first(query->channels, "cuda-compat-impl")) {
        const char *version = (*build)->record.version;
        if (version_compare(version, needed) >= 0 && (!oldest || version_compare(version, oldest) < 0))
            oldest = version;
    }
    want(query, "`compat` needs",
         oldest ? arena_printf(arena, "cuda-compat-impl %u.*", version_field(oldest, 0))
                : arena_printf(arena, "cuda-compat-impl >=%s", needed));
}

/* The _impl packages are the compilers without their activation scripts. */
static void want_compiler(struct conda_query *query, const struct conda_image *image)
{
    struct arena *arena = query->channels->arena;
    const struct toolkit_release *release = image->choice->release;
    const char *subdir = query->channels->subdir, *reason = "the host compiler for `nvcc` needs";
    /* Before 11.6, nvcc stumbles on the headers of the newest GCC that it claims to accept. */
    unsigned gcc = version_field(release->gcc, 0);
    gcc = version_compare(release->version, "11.6") < 0 ? MIN(gcc, 9) : gcc;
    want(query, reason, arena_printf(arena, "gxx_impl_%s <%u", subdir, gcc + 1));
    want(query, reason, "make");
    const char *glibc = image->glibc;
    if (version_field(release->version, 0) < 12 && version_compare(glibc, "2.28") > 0)
        glibc = "2.28";
    limit(query, "the image's glibc allows only", arena_printf(arena, "sysroot_%s <=%s", subdir, glibc));
    if (release->glibc_below)
        limit(query, "this nvcc works only with",
              arena_printf(arena, "sysroot_%s <%s", subdir, release->glibc_below));
}

static void want_listed(struct conda_query *query, const json_t *table, const char *component,
                        const char *key, bool is_optional)
{
    struct arena *arena = query->channels->arena;
    const char *reason = text_equal(component, "cudart") ? "the CUDA runtime needs"
                                                         : arena_printf(arena, "`%s` needs", component);
    struct strv names = json_strings(arena, json_object_get(table, component), key);
    vec_each(name, &names) {
        if (text_ends_with(*name, "_"))
            *name = arena_printf(arena, "%s%s", *name, query->channels->subdir);
        scoped_error struct error absent = {};
        struct conda_query alone = *query;
        alone.wants = (struct conda_wants){&(struct conda_want){*name, reason}, 1};
        if (!is_optional || conda_solve(&alone, nullptr, &absent))
            want(query, reason, *name);
    }
}

static int compare_wants(const void *a, const void *b)
{
    return strcmp(((const struct conda_want *)a)->spec, ((const struct conda_want *)b)->spec);
}

static struct conda_query first_query(const struct conda_image *image, const json_t *table)
{
    struct conda_query query = {image->channels, .glibc = image->glibc, .cuda = image->cuda,
                                .pins = image->pins};
    limit_to_toolkit(&query, image->choice);
    vec_each(more, &image->limits)
        limit(&query, more->reason, more->spec);
    vec_each(spec, &image->recipe->conda)
        want(&query, "`conda` asks for", *spec);
    if (image->python)
        want(&query, "`pip` needs", image->python);
    vec_sort(&query.wants, compare_wants); /* as mamba does, so that their order does not matter */
    vec_each(component, &image->components)
        want_listed(&query, table, *component, "packages", false);
    if (image->needs_cudnn)
        want_cudnn(&query, image->choice);
    if (image->choice->target.compat)
        want_compat(&query, image->choice);
    if (image->needs_compiler)
        want_compiler(&query, image);
    return query;
}

/* Of the chosen libraries, and where they can be had, of those that other packages brought. */
static void want_headers(struct conda_query *query, const json_t *table, const struct strv *chosen,
                         const struct packages *packages)
{
    const char *component = nullptr;
    const json_t *entry = nullptr;
    json_object_foreach((json_t *)table, component, entry) {
        const char *library = json_string_value(json_array_get(json_object_get(entry, "packages"), 0));
        if (library && lock_find(&(struct lock){.packages = *packages}, PACKAGE_CONDA, library)) {
            want_listed(query, table, component, "headers", !strv_contains(chosen, component));
            want_listed(query, table, component, "extras", true);
        }
    }
}

static void hint_at_typo(const struct conda_image *image, struct error *err)
{
    vec_each(text, &image->recipe->conda) {
        const char *name = matchspec_name(image->channels->arena, *text);
        if (strstr(*text, "::") || conda_channels_first(image->channels, name)->len)
            continue;
        const char *nearest = conda_channels_nearest(image->channels, name);
        if (nearest && nearest != name)
            error_record_hint(err, "for `%s`, did you mean `%s`?", name, nearest);
        if (text_matches_any(name, (const char *const[]){"*.yml", "*.yaml", nullptr}))
            error_record_hint(err, "`cudabox init %s` makes a recipe from that file", *text);
    }
}

static bool solve(const struct conda_image *image, const struct conda_query *query, bool explain,
                  struct lock *found, struct error *err)
{
    found->packages = (struct packages){};
    if (conda_solve(query, &found->packages, err)) {
        lock_sort(found);
        return true;
    }
    if (explain && err->kind == ERROR_RECIPE) {
        conda_explain(query, err);
        if (strstr(err->cause, "CPU-only"))
            error_record_hint(err, "if a CPU build will do, ask for it in `conda` as NAME=*=*cpu*");
        hint_at_typo(image, err);
    }
    return false;
}

bool conda_resolve(const struct conda_image *image, bool explain, struct packages *out, struct error *err)
{
    struct arena *arena = image->channels->arena;
    const json_t *table = component_table(arena, image->choice->target.toolkit);
    struct conda_query query = first_query(image, table);
    struct lock found = {};
    if (!solve(image, &query, explain, &found, err))
        return false;
    if (strv_contains(&image->components, "nvcc")) {
        want_headers(&query, table, &image->components, &found.packages);
        if (!solve(image, &query, explain, &found, err))
            return false;
    }
    for (size_t i = 0; out && i < found.packages.len; i++)
        vec_push(arena, out, found.packages.items[i]);
    return true;
}
