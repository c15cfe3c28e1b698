#include "inspect/cite.h"

#include "base/text.h"
#include "inspect/why.h"
#include "recipe/catalog.h"

#include <ctype.h>

/* "a, b and c" */
static const char *enumerate(struct arena *arena, struct strv items)
{
    const char *last = items.items[--items.len];
    return items.len ? arena_printf(arena, "%s and %s", strv_join(arena, &items, ", "), last) : last;
}

static const char *name_software(struct arena *arena, const struct lock *lock, const struct recipe *recipe)
{
    struct strv software = {};
    vec_push(arena, &software, arena_printf(arena, "CUDA %s", lock->target.toolkit));
    if (lock->target.cudnn)
        vec_push(arena, &software, arena_printf(arena, "cuDNN %s", lock->target.cudnn));
    const struct package *python = lock_find(lock, PACKAGE_CONDA, "python");
    if (python)
        vec_push(arena, &software, arena_printf(arena, "Python %s", python->version));
    vec_each(package, &lock->packages)
        if (package != python && why_requested(arena, recipe, package))
            vec_push(arena, &software, arena_printf(arena, "%s %s", package->name, package->version));
    return enumerate(arena, software);
}

static const char *name_base(struct arena *arena, const char *name)
{
    const struct base_release *base = catalog_base(catalog_load(arena), name);
    return base ? arena_printf(arena, "%c%s %s", toupper(*base->distribution), base->distribution + 1,
                               base->version)
                : name;
}

const char *cite_paragraph(struct arena *arena, const struct contents *contents, const struct recipe *recipe)
{
    const struct lock *lock = contents->lock;
    scoped_buf struct buf text = {};
    buf_printf(&text, "The software environment is a container image with %s, on %s (%s). ",
               name_software(arena, lock, recipe), name_base(arena, lock->target.base), lock->target.arch);
    buf_printf(&text, "It runs on NVIDIA driver %s and later", lock->target.driver);
    if (lock->target.gpus.len)
        buf_printf(&text, ", on GPUs of compute capability %s", enumerate(arena, lock->target.gpus));
    buf_printf(&text, ". It was built with cudabox from a lock that pins all %zu packages by SHA-256",
               lock->packages.len);
    if (contents->image)
        buf_printf(&text, ", and its image ID is sha256:%s", contents->image->id.hex);
    return arena_printf(arena, "%s.", text.data);
}
