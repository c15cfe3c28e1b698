/* A lock may come from anyone, in an image or a bundle, so every field is checked before it is used. */
#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "format/text_file.h"
#include "recipe/catalog.h"
#include "recipe/lock.h"

#include <string.h>

static bool invalid(const char *key, struct error *err)
{
    return error_set(err, ERROR_RECIPE, "`%s` is missing or invalid", key);
}

static bool is_line(const char *text)
{
    return strlen(text) <= LIMIT_PATH_LENGTH && !text_has_control(text);
}

/* Names, versions and builds become parts of file names. */
static bool is_word(const char *text)
{
    return strlen(text) <= LIMIT_NAME_LENGTH && !text_has_control(text) && !strchr(text, '/') &&
           *text != '.' && *text != '-';
}

static bool is_name(const char *text)
{
    return *text && is_word(text);
}

static bool is_relative_path(const char *text)
{
    scoped_arena struct arena *arena = arena_new();
    return is_line(text) && *text != '/' && path_in_image(arena, text);
}

static bool is_arch(const char *text)
{
    return text_equal(text, "amd64") || text_equal(text, "arm64");
}

static bool is_component(const char *text)
{
    return text_matches_any(text, recipe_components);
}

static bool take_text(const json_t *object, const char *key, bool (*is_valid)(const char *), const char **out,
                      struct error *err)
{
    *out = json_text(object, key);
    return (*out && is_valid(*out)) || invalid(key, err);
}

/* A missing list is empty. */
static bool take_list(struct arena *arena, const json_t *object, const char *key,
                      bool (*is_valid)(const char *), struct strv *out, struct error *err)
{
    const json_t *list = json_object_get(object, key);
    *out = json_strings(arena, object, key);
    if (list && (!json_is_array(list) || json_array_size(list) != out->len))
        return invalid(key, err);
    vec_each(text, out)
        if (!is_valid(*text))
            return invalid(key, err);
    return true;
}

bool target_from_json(struct arena *arena, const json_t *object, struct target *out, struct error *err)
{
    *out = (struct target){.compat = json_is_true(json_object_get(object, "compat"))};
    if (!take_text(object, "arch", is_arch, &out->arch, err) ||
        !take_text(object, "base", is_line, &out->base, err) ||
        !take_text(object, "driver", version_is_valid, &out->driver, err) ||
        !take_text(object, "toolkit", version_is_valid, &out->toolkit, err) ||
        !take_list(arena, object, "gpus", version_is_valid, &out->gpus, err) ||
        !take_list(arena, object, "components", is_component, &out->components, err))
        return false;
    if (json_object_get(object, "cudnn") && !take_text(object, "cudnn", version_is_valid, &out->cudnn, err))
        return false;

    const struct catalog *catalog = catalog_load(arena);
    if (version_fields(out->toolkit) != 2 || !catalog_toolkit(catalog, out->toolkit))
        return invalid("toolkit", err);
    return catalog_base(catalog, out->base) || text_starts_with(out->base, "docker://") ||
           text_starts_with(out->base, "oci:") || invalid("base", err);
}

static bool take_kind(const json_t *record, enum package_kind *out, struct error *err)
{
    for (*out = PACKAGE_DEB; *out <= PACKAGE_PYTHON_SOURCE; (*out)++)
        if (text_equal(json_text(record, "kind"), package_kind_name(*out)))
            return true;
    return invalid("kind", err);
}

/* Only a git reference or a local folder may lack a digest. */
static bool take_content(const json_t *record, struct package *package, struct error *err)
{
    const char *digest = json_text(record, "sha256");
    if (digest ? !sha256_parse(digest, &package->sha256) : package->kind != PACKAGE_PYTHON_SOURCE)
        return invalid("sha256", err);
    if (!json_is_integer(json_object_get(record, "size")) || json_number(record, "size") < 0)
        return invalid("size", err);
    package->size = (uint64_t)json_number(record, "size");
    return true;
}

static bool decode_package(struct arena *arena, json_t *record, struct package *out, struct error *err)
{
    static const char *const own_keys[] = {"name",   "version", "build",  "kind",
                                           "source", "path",    "sha256", "size"};
    struct strv depends;
    if (!take_text(record, "name", is_name, &out->name, err) || !take_kind(record, &out->kind, err) ||
        !take_text(record, "version", is_word, &out->version, err) ||
        !take_text(record, "build", is_word, &out->build, err) ||
        !take_text(record, "source", is_line, &out->source, err) ||
        !take_text(record, "path", is_relative_path, &out->path, err) || !take_content(record, out, err) ||
        !take_list(arena, record, "depends", is_line, &depends, err))
        return false;
    out->details = json_keep(arena, json_copy(record));
    for (size_t i = 0; i < ARRAY_LEN(own_keys); i++)
        json_object_del(out->details, own_keys[i]);
    return true;
}

static bool decode_packages(struct arena *arena, const json_t *document, const char *key,
                            struct packages *out, struct error *err)
{
    size_t index;
    json_t *record;
    json_array_foreach(json_object_get(document, key), index, record) {
        struct package package = {};
        if (!decode_package(arena, record, &package, err))
            return package.name && is_name(package.name)
                       ? error_context(err, "reading package `%s`", package.name)
                       : error_context(err, "reading entry %zu of `%s`", index + 1, key);
        vec_push(arena, out, package);
    }
    return true;
}

static bool decode_lock(struct arena *arena, const json_t *document, struct lock *out, struct error *err)
{
    const char *request = json_text(document, "request");
    if (json_number(document, "format") != LOCK_FORMAT)
        return invalid("format", err);
    if (!request || !sha256_parse(request, &out->request))
        return invalid("request", err);
    if (!target_from_json(arena, json_object_get(document, "target"), &out->target, err))
        return error_context(err, "reading `target`");
    if (!json_is_array(json_object_get(document, "packages")))
        return invalid("packages", err);
    if (!decode_packages(arena, document, "packages", &out->packages, err) ||
        !decode_packages(arena, document, "build_packages", &out->build_packages, err))
        return false;

    lock_sort(out);
    for (size_t i = 1; i < out->packages.len; i++) {
        const struct package *package = &out->packages.items[i];
        if (package[-1].kind == package->kind && text_equal(package[-1].name, package->name))
            return error_set(err, ERROR_RECIPE, "package `%s` is listed twice", package->name);
    }
    return true;
}

bool lock_parse(struct arena *arena, const char *name, struct bytes text, struct lock *out, struct error *err)
{
    *out = (struct lock){};
    const char *decoded;
    if (!text_file_decode(arena, name, text, &decoded, err))
        return false;
    json_error_t syntax;
    const json_t *document = json_keep(arena, json_loads(decoded, JSON_REJECT_DUPLICATES, &syntax));
    if (json_number(document, "format") > LOCK_FORMAT) {
        error_record(err, ERROR_RECIPE, "`%s` has format %lld, and this cudabox reads only format %d", name,
                     (long long)json_number(document, "format"), LOCK_FORMAT);
        return error_hint(err, "install a newer cudabox");
    }
    if (!document)
        error_record(err, ERROR_RECIPE, "%s:%d: %s", name, syntax.line,
                     strstr(decoded, "\n<<<<<<<") ? "the lock has an unresolved merge conflict"
                                                  : syntax.text);
    else if (decode_lock(arena, document, out, err))
        return true;
    else
        error_record_context(err, "reading `%s`", name);
    return error_hint(err,
                      "restore the lock from version control, or delete it to resolve the recipe afresh");
}

bool lock_load(struct arena *arena, const char *path, struct lock *out, struct error *err)
{
    scoped_arena struct arena *scratch = arena_new();
    struct bytes text;
    return file_read(scratch, path, LIMIT_DOCUMENT_SIZE, &text, err) &&
           lock_parse(arena, path, text, out, err);
}
