#include "engine/survey.h"

#include "engine/driver.h"
#include "recipe/catalog.h"

static json_t *describe_engines(struct arena *arena)
{
    json_t *list = json_array();
    for (const struct engine *const *engine = engines; *engine; engine++) {
        scoped_error struct error lack = {};
        const char *found;
        bool usable = (*engine)->find(arena, &found, &lack);
        json_array_append_new(list,
                              json_pack("{s:s, s:b, s:s?, s:s*}", "name", (*engine)->name, "usable", usable,
                                        "detail", usable ? found : lack.cause, "hint", lack.hint));
    }
    return list;
}

/* The releases that the driver runs and that have code for every GPU: with all features, or by minor-version
 * compatibility. */
static json_t *describe_toolkits(struct arena *arena, const struct host *host)
{
    struct strv full = {}, compatible = {};
    const struct catalog *catalog = catalog_load(arena);
    vec_each(release, &catalog->toolkits) {
        bool runs = host->driver && driver_meets(host->driver, release->floor);
        vec_each(gpu, &host->gpus)
            runs = runs && (!gpu->capability || toolkit_covers(release, gpu->capability));
        if (runs)
            strv_add(arena, driver_meets(host->driver, release->driver) ? &full : &compatible,
                     release->version);
    }
    return json_pack("{s:o, s:o}", "full", json_from_strv(&full), "compatible", json_from_strv(&compatible));
}

/* What keeps a GPU that is there from being used, or null. */
static const char *describe_problem(struct arena *arena, const struct host *host)
{
    scoped_error struct error lack = {};
    struct map libraries;
    if (!host->driver)
        return host->gpus.len ? "no NVIDIA driver is loaded; an administrator must install one" : nullptr;
    if (!host_has_gpu(host))
        return "this process may open no /dev/nvidiaN; ask the scheduler or the container for a GPU, or join "
               "the devices' group";
    return host->is_wsl || driver_libraries(arena, host, &libraries, &lack)
               ? nullptr
               : arena_printf(arena, "%s; %s", lack.cause, lack.hint);
}

json_t *survey_host(struct arena *arena)
{
    struct host host = host_probe(arena);
    json_t *report = json_keep(arena, host_to_json(&host));
    scoped_error struct error never = {};
    const struct engine *chosen;
    engine_choose(arena, nullptr, host_has_gpu(&host), &chosen, &never);
    json_object_update_new(report,
                           json_pack("{s:s?, s:o, s:s, s:o}", "problem", describe_problem(arena, &host),
                                     "toolkits", describe_toolkits(arena, &host), "engine", chosen->name,
                                     "engines", describe_engines(arena)));
    return report;
}
