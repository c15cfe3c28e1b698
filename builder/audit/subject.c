/* Learns what an image is for: from its lock and recipe, or for anyone else's image from its environment. */
#include "audit/subject.h"

#include "assemble/ldcache.h"
#include "base/text.h"
#include "format/ld_cache.h"
#include "recipe/lock.h"

#include <string.h>

enum {
    OLDEST_BRANCH = 300 /* a lower number is a CUDA version, given by mistake */
};

/* `out->data` is null if there is no such file. */
static bool read_optional(const struct audit *audit, const char *path, struct bytes *out, struct error *err)
{
    *out = (struct bytes){};
    const struct node *node = tree_find(audit->tree, path);
    return !node || node_is(node, TAR_DIRECTORY) || tree_read_file(audit->tree, path, out, err);
}

static bool read_document(const struct audit *audit, const char *path, json_t **out, struct error *err)
{
    struct bytes text;
    *out = nullptr;
    return read_optional(audit, path, &text, err) &&
           (!text.data || json_parse(audit->arena, text, path, out, err));
}

static bool read_recipe(struct audit *audit, struct error *err)
{
    json_t *recipe, *source;
    if (!read_document(audit, IMAGE_RECIPE, &recipe, err))
        return false;
    strv_add_array(audit->arena, &audit->accept, json_strings(audit->arena, recipe, "accept").items);
    const char *path;
    json_object_foreach(json_object_get(recipe, "files"), path, source) {
        const struct node *node = tree_find(audit->tree, path);
        if (node)
            strv_add(audit->arena, &audit->own_paths, arena_printf(audit->arena, "/%s", node->path));
    }
    return true;
}

/* The version after `key` in the first alternative of NVIDIA_REQUIRE_CUDA. The others are for some brands
 * only. */
static const char *required(const struct audit *audit, const char *key)
{
    const char *text = map_get(&audit->image->env, "NVIDIA_REQUIRE_CUDA") ?: "";
    struct strv clauses = strv_split(audit->arena, arena_copy(audit->arena, text, strcspn(text, " ")), ",");
    vec_each(clause, &clauses) {
        const char *version = text_after(*clause, key);
        if (version && version_is_valid(version))
            return version;
    }
    return nullptr;
}

static const struct toolkit_release *toolkit_named(const struct audit *audit, const char *version)
{
    if (!version || !version_is_valid(version) || version_fields(version) < 2)
        return nullptr;
    return catalog_toolkit(audit->catalog, version);
}

static void guess_target(struct audit *audit)
{
    const struct toolkit_release *needed = toolkit_named(audit, required(audit, "cuda>="));
    audit->toolkit = toolkit_named(audit, map_get(&audit->image->env, "CUDA_VERSION"));
    needed = needed ?: audit->toolkit;
    audit->driver = required(audit, "driver>=") ?: (needed ? needed->driver : nullptr);
}

static bool read_target(struct audit *audit, struct error *err)
{
    json_t *lock;
    struct target target;
    if (!read_document(audit, IMAGE_LOCK, &lock, err))
        return false;
    if (!lock) {
        guess_target(audit);
        return true;
    }
    if (!target_from_json(audit->arena, json_object_get(lock, "target"), &target, err))
        return error_context(err, "reading `/" IMAGE_LOCK "`");
    audit->driver = target.driver;
    audit->toolkit = toolkit_named(audit, target.toolkit);
    audit->compat = target.compat;
    audit->gpus = target.gpus;
    return true;
}

static bool apply_options(struct audit *audit, const struct audit_options *options, struct error *err)
{
    if (options->driver &&
        (!version_is_valid(options->driver) || version_field(options->driver, 0) < OLDEST_BRANCH))
        return error_set(err, ERROR_USAGE, "`%s` is not a driver version such as 535 or 550.54.14",
                         options->driver);
    audit->driver = options->driver ?: audit->driver;

    vec_each(gpu, &options->gpus)
        if (!catalog_capability(audit->catalog, *gpu)) {
            struct strv products = catalog_all_products(audit->catalog);
            const char *nearest = text_nearest(*gpu, &products);
            error_record(err, ERROR_USAGE, "`%s` is not a GPU that cudabox knows", *gpu);
            return nearest ? error_hint(err, "did you mean `%s`?", nearest)
                           : error_hint(err, "give its compute capability, such as 9.0");
        }
    if (options->gpus.len)
        audit->gpus = catalog_capabilities(audit->catalog, &options->gpus);
    strv_add_array(audit->arena, &audit->accept, options->accept.items);
    return true;
}

static bool read_loader_files(struct audit *audit, struct error *err)
{
    struct bytes cache;
    if (!read_optional(audit, "etc/ld.so.cache", &cache, err))
        return false;
    audit->ld_cache = ld_cache_decode(audit->arena, cache, elf_machine(audit->image->arch));
    return ldcache_folders(audit->tree, &audit->ld_folders, err);
}

bool audit_prepare(struct audit *audit, const struct audit_options *options, struct error *err)
{
    if (!read_target(audit, err) || !read_recipe(audit, err) || !apply_options(audit, options, err) ||
        !read_loader_files(audit, err))
        return false;
    audit_find_objects(audit);
    return true;
}
