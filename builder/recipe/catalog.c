#include "recipe/catalog.h"

#include "base/embedded.h"
#include "base/text.h"

#define OLDEST_PACKAGED_GCC "7"

static struct gpu_class decode_gpu_class(struct arena *arena, const json_t *row)
{
    return (struct gpu_class){
        .capability = json_text(row, "capability"),
        .toolkit_from = json_text(row, "toolkit_from"),
        .toolkit_below = json_text(row, "toolkit_below"),
        .last_driver = json_text(row, "last_driver"),
        .is_common = json_is_true(json_object_get(row, "common")),
        .is_arm_only = json_is_true(json_object_get(row, "arm_only")),
        .products = json_strings(arena, row, "products"),
        .consumer = json_strings(arena, row, "consumer"),
    };
}

static struct toolkit_release decode_toolkit(const struct catalog *catalog, const json_t *row)
{
    struct toolkit_release toolkit = {
        .version = json_text(row, "version"),
        .driver = json_text(row, "driver"),
        .floor = json_text(row, "floor"),
        .compat_floor = json_text(row, "compat_floor"),
        .ptx = json_text(row, "ptx"),
        .gcc = json_text(row, "gcc"),
        .glibc_below = json_text(row, "glibc_below"),
    };
    vec_each(gpus, &catalog->gpus) {
        if (!version_is_within(toolkit.version, gpus->toolkit_from, gpus->toolkit_below))
            continue;
        vec_push(catalog->arena, &toolkit.capabilities, gpus->capability);
        if (gpus->is_common)
            vec_push(catalog->arena, &toolkit.common, gpus->capability);
    }
    return toolkit;
}

static struct cudnn_range decode_cudnn(const json_t *row)
{
    return (struct cudnn_range){
        .from = json_text(row, "from"),
        .below = json_text(row, "below"),
        .toolkit_from = json_text(row, "toolkit_from"),
        .toolkit_below = json_text(row, "toolkit_below"),
        .capability_from = json_text(row, "capability_from"),
        .capability_below = json_text(row, "capability_below"),
    };
}

static struct base_release decode_base(const json_t *row)
{
    return (struct base_release){
        .name = json_text(row, "name"),
        .distribution = json_text(row, "distribution"),
        .version = json_text(row, "version"),
        .suite = json_text(row, "suite"),
        .glibc = json_text(row, "glibc"),
        .gcc = json_text(row, "gcc"),
    };
}

const struct catalog *catalog_load(struct arena *arena)
{
    const json_t *gpus = embedded_json(arena, "gpus.json"), *toolkits = embedded_json(arena, "toolkits.json");
    const json_t *cudnn = embedded_json(arena, "cudnn.json"), *bases = embedded_json(arena, "bases.json");
    struct catalog *catalog = arena_make(arena, struct catalog);
    catalog->arena = arena;
    catalog->newest_cudnn = json_text(cudnn, "newest");

    size_t index;
    const json_t *row;
    json_array_foreach(gpus, index, row)
        vec_push(arena, &catalog->gpus, decode_gpu_class(arena, row));
    json_array_foreach(toolkits, index, row)
        vec_push(arena, &catalog->toolkits, decode_toolkit(catalog, row));
    json_array_foreach(json_object_get(cudnn, "ranges"), index, row)
        vec_push(arena, &catalog->cudnn, decode_cudnn(row));
    json_array_foreach(bases, index, row)
        vec_push(arena, &catalog->bases, decode_base(row));
    return catalog;
}

const struct toolkit_release *catalog_toolkit(const struct catalog *catalog, const char *version)
{
    version = arena_printf(catalog->arena, "%u.%u", version_field(version, 0), version_field(version, 1));
    vec_each(toolkit, &catalog->toolkits)
        if (text_equal(toolkit->version, version))
            return toolkit;

    const struct toolkit_release *newest = &catalog->toolkits.items[catalog->toolkits.len - 1];
    if (version_compare(version, newest->version) < 0)
        return nullptr;
    struct toolkit_release *guess = arena_make(catalog->arena, struct toolkit_release);
    *guess = *newest;
    guess->version = version;
    guess->ptx = nullptr;
    guess->is_guess = true;
    if (version_field(version, 0) != version_field(newest->version, 0))
        guess->floor = newest->driver;
    return guess;
}

bool driver_meets(const char *driver, const char *needed)
{
    if (version_fields(driver) == 1)
        return version_field(driver, 0) >= version_field(needed, 0);
    return version_compare(driver, needed) >= 0;
}

const struct toolkit_release *catalog_driver_toolkit(const struct catalog *catalog, const char *driver)
{
    const struct toolkit_release *newest = nullptr;
    vec_each(toolkit, &catalog->toolkits)
        if (driver_meets(driver, toolkit->driver))
            newest = toolkit;
    return newest;
}

/* Native code for X.y runs on X.z where z >= y. */
static const char *nearest_architecture(const struct toolkit_release *toolkit, const char *capability)
{
    const char *nearest = nullptr;
    vec_each(known, &toolkit->capabilities)
        if (version_field(*known, 0) == version_field(capability, 0) &&
            version_compare(*known, capability) <= 0)
            nearest = *known;
    const char *newest = toolkit->capabilities.items[toolkit->capabilities.len - 1];
    return !nearest && toolkit->is_guess && version_compare(capability, newest) > 0 ? capability : nearest;
}

bool toolkit_covers(const struct toolkit_release *toolkit, const char *capability)
{
    return nearest_architecture(toolkit, capability) != nullptr;
}

bool toolkit_has_host_compiler(const struct toolkit_release *toolkit)
{
    return version_compare(toolkit->gcc, OLDEST_PACKAGED_GCC) >= 0;
}

struct strv toolkit_architectures(struct arena *arena, const struct toolkit_release *toolkit,
                                  const struct strv *gpus)
{
    struct strv architectures = {};
    vec_each(capability, gpus->len ? gpus : &toolkit->common)
        if (toolkit_covers(toolkit, *capability))
            strv_add_unique(arena, &architectures, nearest_architecture(toolkit, *capability));
    vec_sort(&architectures, version_order);
    return architectures;
}

const struct base_release *catalog_base(const struct catalog *catalog, const char *name)
{
    vec_each(base, &catalog->bases)
        if (text_equal(base->name, name))
            return base;
    return nullptr;
}
