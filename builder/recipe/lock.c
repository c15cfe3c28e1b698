/* The lock's identity, order and text. lock_read.c is the reverse. */
#include "recipe/lock.h"

#include "base/context.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/url.h"
#include "recipe/catalog.h"

#include <string.h>

const char *package_kind_name(enum package_kind kind)
{
    static const char *const names[] = {
        [PACKAGE_DEB] = "deb",
        [PACKAGE_CONDA] = "conda",
        [PACKAGE_NVIDIA] = "nvidia",
        [PACKAGE_WHEEL] = "wheel",
        [PACKAGE_PYTHON_SOURCE] = "python-source",
    };
    return names[kind];
}

/* Every ecosystem ignores the case of a package's name, but not that of a path, a URL or a marker. */
static json_t *canonical_specs(struct arena *arena, const struct strv *specs, bool keep_order)
{
    struct strv canonical = {};
    vec_each(spec, specs)
        vec_push(arena, &canonical,
                 strpbrk(*spec, "/;") || **spec == '-' ? url_scrub(arena, *spec) : text_lower(arena, *spec));
    if (!keep_order)
        strv_sort(&canonical);
    return json_from_strv(&canonical);
}

struct sha256 lock_request(const struct recipe *recipe)
{
    scoped_arena struct arena *arena = arena_new();
    struct strv gpus = catalog_capabilities(catalog_load(arena), &recipe->gpus);
    const char *toolkit = recipe->toolkit_file ? url_scrub(arena, recipe->toolkit_file) : recipe->toolkit;
    const char *cudnn = recipe->cudnn_file ? url_scrub(arena, recipe->cudnn_file) : recipe->cudnn;
    json_auto_t *request = memory_check(json_pack(
        "[s s s? s? s? s? s? b o o o o o o]", recipe->arch, url_scrub(arena, recipe->base), recipe->driver,
        toolkit, recipe->toolkit_from, cudnn, recipe->as_of, recipe->compat, json_from_strv(&gpus),
        json_from_strv(&recipe->components), canonical_specs(arena, &recipe->apt, false),
        canonical_specs(arena, &recipe->conda, false), canonical_specs(arena, &recipe->pip, true),
        canonical_specs(arena, &recipe->channels, true)));
    return sha256_of(text_bytes(json_compact(arena, request)));
}

const char *lock_path(struct arena *arena, const char *recipe_path)
{
    size_t len = strlen(recipe_path) - (text_ends_with(recipe_path, ".json") ? strlen(".json") : 0);
    return arena_printf(arena, "%.*s" LOCK_SUFFIX, (int)len, recipe_path);
}

static int compare_packages(const void *left, const void *right)
{
    const struct package *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->path, b->path);
}

void lock_sort(struct lock *lock)
{
    vec_sort(&lock->packages, compare_packages);
    vec_sort(&lock->build_packages, compare_packages);
}

const struct package *lock_find(const struct lock *lock, enum package_kind kind, const char *name)
{
    vec_each(package, &lock->packages)
        if (package->kind == kind && text_equal(package->name, name))
            return package;
    return nullptr;
}

json_t *target_to_json(const struct target *target)
{
    scoped_arena struct arena *arena = arena_new();
    return memory_check(json_pack(
        "{ss ss ss ss ss* sb so so}", "arch", target->arch, "base", url_scrub(arena, target->base), "driver",
        target->driver, "toolkit", target->toolkit, "cudnn", target->cudnn, "compat", target->compat, "gpus",
        json_from_strv(&target->gpus), "components", json_from_strv(&target->components)));
}

static json_t *encode_package(struct arena *arena, const struct package *package)
{
    json_t *record = memory_check(
        json_pack("{ss ss ss ss ss ss ss* sI}", "name", package->name, "version", package->version, "build",
                  package->build, "kind", package_kind_name(package->kind), "source",
                  url_scrub(arena, package->source), "path", package->path, "sha256",
                  *package->sha256.hex ? package->sha256.hex : nullptr, "size", (json_int_t)package->size));
    /* The round trip sorts the keys at every depth. */
    scoped_free char *sorted = memory_check(json_dumps(package->details, JSON_SORT_KEYS));
    json_object_update_missing_new(record, json_loads(sorted, 0, nullptr));
    return record;
}

static json_t *encode_packages(struct arena *arena, const struct packages *packages)
{
    struct packages sorted = {};
    vec_each(package, packages)
        vec_push(arena, &sorted, *package);
    vec_sort(&sorted, compare_packages);
    json_t *records = json_array();
    vec_each(package, &sorted)
        json_array_append_new(records, encode_package(arena, package));
    return records;
}

const char *lock_format(struct arena *arena, const struct lock *lock)
{
    json_auto_t *document = memory_check(
        json_pack("{si ss ss so so so*}", "format", LOCK_FORMAT, "cudabox", CUDABOX_VERSION, "request",
                  lock->request.hex, "target", target_to_json(&lock->target), "packages",
                  encode_packages(arena, &lock->packages), "build_packages",
                  lock->build_packages.len ? encode_packages(arena, &lock->build_packages) : nullptr));
    return json_pretty(arena, document);
}
