/* The best recipe for one machine: its driver and GPUs, from which the toolkit follows. */
#include "base/text.h"
#include "import/readers.h"
#include "recipe/catalog.h"

static void add_gpu(struct import *import, const struct catalog *catalog, const struct host_gpu *gpu)
{
    /* The driver knows better than a name that may only look like a known one. */
    const char *known = catalog_capability(catalog, gpu->name);
    bool name_holds = known && (!gpu->capability || text_equal(known, gpu->capability));
    const char *name = name_holds ? catalog_gpu_name(catalog, gpu->name) : gpu->capability;
    if (name)
        strv_add_unique(import->arena, &import->gpus, name);
    else
        import_leave_out(import, "the GPU `%s`, whose compute capability is unknown", gpu->name);
}

void import_host(struct import *import, const struct host *host)
{
    const struct catalog *catalog = catalog_load(import->arena);
    import->arch = host->arch;
    if (!import->gpus.len)
        vec_each(gpu, &host->gpus)
            add_gpu(import, catalog, gpu);
    if (import->driver)
        return;
    if (host->driver) {
        import->driver = version_truncate(import->arena, host->driver, 1);
        import_note(import, "driver %s, as this host runs %s", import->driver, host->driver);
        return;
    }

    import->driver = ASSUMED_DRIVER;
    struct strv capabilities = catalog_capabilities(catalog, &import->gpus);
    vec_each(capability, &capabilities) {
        const struct gpu_class *class = catalog_gpu_class(catalog, *capability);
        const char *first = class ? import_paired_driver(import->arena, class->toolkit_from) : nullptr;
        if (first && !driver_meets(import->driver, first))
            import->driver = first;
        if (class && class->last_driver && !driver_meets(class->last_driver, import->driver))
            import->driver = class->last_driver;
    }
    import_note(import, "driver %s, a guess, as this host has none: set `driver` to the oldest that you use",
                import->driver);
}
