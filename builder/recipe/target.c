#include "recipe/target.h"

#include "base/text.h"
#include "recipe/parts.h"

#define OLDEST_PACKAGED_TOOLKIT "9.2" /* older ones come only as runfiles */
#define OLDEST_CONDA_NVCC "12.0"
#define OLDEST_WITH_EVERY_PART "10.1"
#define OLDEST_ARM_TOOLKIT "11.0"

enum {
    MOST_MINORS = 10 /* tried for a major version that is newer than the tables */
};

struct request {
    const struct catalog *catalog;
    const struct recipe *recipe;
    struct strv gpus; /* capabilities */
};

struct releases {
    const struct toolkit_release **items;
    size_t len, cap;
};

/* Why a toolkit does not suit a recipe, in the order of checking. */
enum misfit {
    MISFIT_SOURCE,
    MISFIT_GPU,
    MISFIT_DRIVER,
    MISFIT_CUDNN,
    MISFIT_PARTIAL_DRIVER, /* it runs, but only a recipe that asks for it gets it */
    FITS
};

/* Those of `components` that the toolkit has. */
static struct strv existing(struct arena *arena, const struct toolkit_release *toolkit,
                            const struct strv *components)
{
    if (version_compare(toolkit->version, OLDEST_WITH_EVERY_PART) >= 0)
        return *components;
    struct strv found = {};
    vec_each(component, components)
        if (version_compare(toolkit->version, part_load(arena, *component).from ?: "0") >= 0)
            vec_push(arena, &found, *component);
    return found;
}

static const char *source_problem(const struct request *request, const struct toolkit_release *toolkit)
{
    struct arena *arena = request->catalog->arena;
    const struct recipe *recipe = request->recipe;
    /* A flavor means as much of it as there was, so only components that are asked for by name count. */
    struct strv named = json_strings(arena, recipe->document, "components"),
                found = existing(arena, toolkit, &named);
    vec_each(component, &named)
        if (!strv_contains(&found, *component))
            return arena_printf(arena, "has no `%s`", *component);
    if (text_equal(recipe->arch, "arm64") && version_compare(toolkit->version, OLDEST_ARM_TOOLKIT) < 0)
        return "was never released for arm64 servers";
    if (!recipe->toolkit_file && version_compare(toolkit->version, OLDEST_PACKAGED_TOOLKIT) < 0)
        return "comes only as a runfile: download it from NVIDIA and give its path as `toolkit`";
    if (text_equal(recipe->toolkit_from, "conda-forge") && strv_contains(&recipe->components, "nvcc") &&
        version_compare(toolkit->version, OLDEST_CONDA_NVCC) < 0)
        return "has no nvcc on conda-forge: remove `toolkit_from`, and it comes from NVIDIA";
    return nullptr;
}

/* As the recipe names it. */
static const char *uncovered_gpu(const struct request *request, const struct toolkit_release *toolkit)
{
    vec_each(capability, &request->gpus)
        if (!toolkit_covers(toolkit, *capability))
            vec_each(gpu, &request->recipe->gpus)
                if (text_equal(catalog_capability(request->catalog, *gpu), *capability))
                    return *gpu;
    return nullptr;
}

static bool compat_helps(const struct request *request, const struct toolkit_release *toolkit)
{
    bool has_datacenter_gpu = request->gpus.len == 0;
    vec_each(gpu, &request->recipe->gpus)
        has_datacenter_gpu = has_datacenter_gpu || catalog_is_datacenter(request->catalog, *gpu);
    return has_datacenter_gpu && toolkit->compat_floor &&
           driver_meets(request->recipe->driver, toolkit->compat_floor);
}

static bool range_has_prefix(const struct cudnn_range *range, const char *prefix)
{
    return version_has_prefix(range->from, prefix) || version_is_within(prefix, range->from, range->below);
}

static bool range_suits(const struct cudnn_range *range, const struct strv *gpus,
                        const struct toolkit_release *toolkit)
{
    vec_each(capability, gpus)
        if (!version_is_within(*capability, range->capability_from, range->capability_below))
            return false;
    return version_is_within(toolkit->version, range->toolkit_from, range->toolkit_below);
}

static bool suits_cudnn_file(const struct recipe *recipe, const struct toolkit_release *toolkit)
{
    return !recipe->cudnn_toolkit || version_has_prefix(toolkit->version, recipe->cudnn_toolkit);
}

/* The cuDNN releases with this prefix that suit the toolkit and the GPUs. `from` is null if there are none.
 */
static struct cudnn_range cudnn_bounds(const struct request *request, const struct toolkit_release *toolkit,
                                       const char *prefix)
{
    struct cudnn_range bounds = {};
    if (!suits_cudnn_file(request->recipe, toolkit))
        return bounds;
    vec_each(range, &request->catalog->cudnn) {
        if (!range_has_prefix(range, prefix) || !range_suits(range, &request->gpus, toolkit))
            continue;
        bounds.from = bounds.from ? bounds.from : range->from;
        bounds.below = range->below;
    }
    return bounds;
}

static enum misfit judge(const struct request *request, const struct toolkit_release *toolkit)
{
    const struct recipe *recipe = request->recipe;
    const char *driver = recipe->driver ? recipe->driver : toolkit->driver;
    if (source_problem(request, toolkit))
        return MISFIT_SOURCE;
    if (uncovered_gpu(request, toolkit))
        return MISFIT_GPU;
    if (!driver_meets(driver, toolkit->floor) && !(recipe->compat && compat_helps(request, toolkit)))
        return MISFIT_DRIVER;
    if (recipe->cudnn && !cudnn_bounds(request, toolkit, recipe->cudnn).from)
        return MISFIT_CUDNN;
    return driver_meets(driver, toolkit->driver) ? FITS : MISFIT_PARTIAL_DRIVER;
}

/* Newest first. */
static struct releases releases_with_prefix(const struct catalog *catalog, const char *prefix)
{
    struct releases found = {};
    if (version_fields(prefix) > 1) {
        if (catalog_toolkit(catalog, prefix))
            vec_push(catalog->arena, &found, catalog_toolkit(catalog, prefix));
        return found;
    }
    for (size_t i = catalog->toolkits.len; i--;)
        if (version_has_prefix(catalog->toolkits.items[i].version, prefix))
            vec_push(catalog->arena, &found, &catalog->toolkits.items[i]);
    if (!found.len && catalog_toolkit(catalog, prefix))
        for (unsigned minor = MOST_MINORS; minor--;)
            vec_push(catalog->arena, &found,
                     catalog_toolkit(catalog, arena_printf(catalog->arena, "%s.%u", prefix, minor)));
    return found;
}

/* The toolkit to suggest instead of `wanted`: the oldest newer one that would do, else the newest older one.
 */
static const struct toolkit_release *nearest_toolkit(const struct request *request, const char *wanted)
{
    const struct toolkit_release *older = nullptr;
    vec_each(toolkit, &request->catalog->toolkits) {
        if (judge(request, toolkit) < MISFIT_PARTIAL_DRIVER)
            continue;
        if (version_compare(toolkit->version, wanted) > 0)
            return toolkit;
        older = toolkit;
    }
    return older;
}

static void describe_gpu_misfit(const struct request *request, const struct toolkit_release *toolkit,
                                struct error *err)
{
    const struct catalog *catalog = request->catalog;
    const char *gpu = uncovered_gpu(request, toolkit), *capability = catalog_capability(catalog, gpu);
    const char *first = nullptr, *last = nullptr, *known = "no toolkit that cudabox knows has";
    vec_each(other, &catalog->toolkits) {
        if (toolkit_covers(other, capability)) {
            first = first ? first : other->version;
            last = other->version;
        }
    }
    if (first && version_compare(toolkit->version, first) < 0)
        known = arena_printf(catalog->arena, "the first toolkit that has is %s", first);
    else if (last)
        known = arena_printf(catalog->arena, "the last toolkit that has is %s", last);
    error_record(err, ERROR_RECIPE, "toolkit %s has no code for %s (%s); %s", toolkit->version,
                 capability_sm(catalog->arena, capability), gpu, known);
}

static void describe_cudnn_misfit(const struct request *request, const struct toolkit_release *toolkit,
                                  struct error *err)
{
    struct arena *arena = request->catalog->arena;
    const struct recipe *recipe = request->recipe;
    struct cudnn_range any = cudnn_bounds(request, toolkit, "");
    const char *gpus = recipe->gpus.len ? strv_join(arena, &recipe->gpus, ", ") : nullptr;
    const char *where = gpus ? arena_printf(arena, "toolkit %s on %s", toolkit->version, gpus)
                             : arena_printf(arena, "toolkit %s", toolkit->version);
    if (!suits_cudnn_file(recipe, toolkit))
        error_record(err, ERROR_RECIPE, "the archive that `cudnn` names is built for toolkit %s, not %s",
                     recipe->cudnn_toolkit, toolkit->version);
    else if (!any.from)
        error_record(err, ERROR_RECIPE, "no cuDNN works with %s", where);
    else
        error_record(err, ERROR_RECIPE, "cuDNN %s does not work with %s, which takes cuDNN %s or newer%s%s",
                     recipe->cudnn, where, any.from, any.below ? ", but older than " : "",
                     any.below ? any.below : "");
}

/* Changes to the recipe, any one of which answers this misfit. */
static struct strv remedies(const struct request *request, const struct toolkit_release *toolkit,
                            enum misfit misfit)
{
    struct arena *arena = request->catalog->arena;
    struct strv changes = {};
    const struct toolkit_release *nearest = nearest_toolkit(request, toolkit->version);
    if (nearest)
        vec_push(arena, &changes, arena_printf(arena, "\"toolkit\": \"%s\"", nearest->version));
    if (misfit == MISFIT_DRIVER || misfit == MISFIT_PARTIAL_DRIVER) {
        const char *needed = request->recipe->toolkit ? toolkit->floor : toolkit->driver;
        vec_push(arena, &changes, arena_printf(arena, "\"driver\": \"%u\"", version_field(needed, 0)));
    }
    if (misfit == MISFIT_DRIVER && compat_helps(request, toolkit))
        vec_push(arena, &changes, "\"compat\": true (data-centre GPUs only)");
    if (misfit == MISFIT_CUDNN && cudnn_bounds(request, toolkit, "").from)
        vec_push(arena, &changes, "\"cudnn\": true for the newest that fits");
    return changes;
}

/* Explains the release that came nearest to fitting. */
static bool refuse(const struct request *request, const struct releases *releases, struct error *err)
{
    const struct recipe *recipe = request->recipe;
    const struct toolkit_release *toolkit = releases->items[0];
    enum misfit misfit = judge(request, toolkit);
    vec_each(release, releases) {
        enum misfit other = judge(request, *release);
        bool needs_older_driver =
            other == misfit && (other == MISFIT_DRIVER || other == MISFIT_PARTIAL_DRIVER);
        if (other > misfit || needs_older_driver) {
            toolkit = *release;
            misfit = other;
        }
    }

    if (misfit == MISFIT_SOURCE)
        error_record(err, ERROR_RECIPE, "toolkit %s %s", toolkit->version, source_problem(request, toolkit));
    else if (misfit == MISFIT_GPU)
        describe_gpu_misfit(request, toolkit, err);
    else if (misfit == MISFIT_CUDNN)
        describe_cudnn_misfit(request, toolkit, err);
    else
        error_record(err, ERROR_RECIPE, "toolkit %s%s needs driver %s or newer, but `driver` is %s%s",
                     toolkit->version, recipe->toolkit ? "" : ", the oldest that suits this recipe,",
                     misfit == MISFIT_DRIVER ? toolkit->floor : toolkit->driver, recipe->driver,
                     recipe->compat ? "; `compat` cannot bridge that on these GPUs" : "");

    struct strv changes = remedies(request, toolkit, misfit);
    if (changes.len)
        return error_hint(err, "set %s", strv_join(request->catalog->arena, &changes, ", or "));
    return misfit == MISFIT_GPU && request->gpus.len > 1
               ? error_hint(err,
                            "no one toolkit suits this driver and all of `gpus`: build an image for each")
               : false;
}

static bool check_driver_has_gpus(const struct request *request, struct error *err)
{
    const char *driver = request->recipe->driver;
    vec_each(gpu, &request->recipe->gpus) {
        const struct gpu_class *class =
            catalog_gpu_class(request->catalog, catalog_capability(request->catalog, *gpu));
        if (driver && class && class->last_driver && !driver_meets(class->last_driver, driver)) {
            error_record(err, ERROR_RECIPE, "driver %s does not support %s: the last branch that does is %s",
                         driver, *gpu, class->last_driver);
            return error_hint(err, "set \"driver\": \"%s\"", class->last_driver);
        }
    }
    return true;
}

static struct target_choice make_choice(const struct request *request, const struct toolkit_release *toolkit)
{
    const struct recipe *recipe = request->recipe;
    struct target_choice choice = {
        .target = {.arch = recipe->arch,
                   .base = recipe->base,
                   .driver = recipe->driver ? recipe->driver : toolkit->driver,
                   .toolkit = toolkit->version,
                   .compat = recipe->compat,
                   .gpus = request->gpus,
                   .components = existing(request->catalog->arena, toolkit, &recipe->components)},
        .release = toolkit,
        .toolkit_prefix =
            recipe->toolkit && version_fields(recipe->toolkit) > 2 ? recipe->toolkit : toolkit->version,
    };
    if (recipe->cudnn && !recipe->cudnn_file) {
        struct cudnn_range bounds = cudnn_bounds(request, toolkit, recipe->cudnn);
        choice.cudnn_prefix = recipe->cudnn;
        choice.cudnn_from = bounds.from;
        choice.cudnn_below = bounds.below;
    }
    return choice;
}

static bool refuse_unknown(const struct request *request, struct error *err)
{
    const char *wanted = request->recipe->toolkit;
    const struct toolkit_release *nearest = nearest_toolkit(request, wanted);
    error_record(err, ERROR_RECIPE, "cudabox knows no toolkit %s", wanted);
    return nearest ? error_hint(err, "set \"toolkit\": \"%s\"", nearest->version) : false;
}

bool target_choices(const struct catalog *catalog, const struct recipe *recipe, struct target_choices *out,
                    struct error *err)
{
    struct request request = {catalog, recipe, catalog_capabilities(catalog, &recipe->gpus)};
    struct releases releases = releases_with_prefix(catalog, recipe->toolkit ? recipe->toolkit : "");
    *out = (struct target_choices){};
    if (!releases.len)
        return refuse_unknown(&request, err);
    if (!check_driver_has_gpus(&request, err))
        return false;

    vec_each(release, &releases)
        if (judge(&request, *release) == FITS)
            vec_push(catalog->arena, out, make_choice(&request, *release));
    if (!out->len && (recipe->toolkit || recipe->compat))
        vec_each(release, &releases)
            if (judge(&request, *release) == MISFIT_PARTIAL_DRIVER)
                vec_push(catalog->arena, out, make_choice(&request, *release));
    return out->len || refuse(&request, &releases, err);
}
