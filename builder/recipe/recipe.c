#include "recipe/recipe.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "base/url.h"
#include "recipe/keys.h"

#include <string.h>
#include <strings.h>

struct strv recipe_keys(struct arena *arena)
{
    struct strv names = {};
    for (const struct key *key = recipe_key_table; key->name; key++)
        vec_push(arena, &names, key->name);
    return names;
}

static const struct key *find_key(const char *name)
{
    for (const struct key *key = recipe_key_table; key->name; key++)
        if (strcasecmp(key->name, name) == 0)
            return key;
    return nullptr;
}

static bool refuse_key(const struct reading *reading, const struct item *member)
{
    /* Words that are near in meaning and not in spelling. */
    static const char *const synonyms[][2] = {
        {"cuda", "toolkit"}, {"cuda_version", "toolkit"}, {"from", "base"},      {"image", "base"},
        {"copy", "files"},   {"environment", "env"},      {"packages", "conda"}, {"dependencies", "conda"},
        {"python", "conda"}, {"command", "cmd"},
    };
    struct strv known = recipe_keys(reading->arena);
    key_refuse_unknown(reading, member->key_offset, "key", member->key, &known);
    for (size_t i = 0; i < ARRAY_LEN(synonyms); i++)
        if (strcasecmp(member->key, synonyms[i][0]) == 0)
            error_record_hint(reading->err, "did you mean `%s`?", synonyms[i][1]);
    if (text_ends_with(reading->outline->name, ".lock.json"))
        error_record_hint(reading->err, "this is a lock: name the recipe beside it");
    return false;
}

/* Puts each key's canonical value into `values`. */
static bool read_keys(const struct outline *outline, json_t *values, struct error *err)
{
    if (!json_is_object(outline->root.value))
        return outline_error(outline, outline->root.offset, err,
                             "a recipe is an object, such as {\"toolkit\": \"12.9\"}");
    struct reading reading = {outline->arena, catalog_load(outline->arena), outline, .err = err};
    vec_each(member, &outline->root.children) {
        if (text_equal(member->key, "$schema"))
            continue;
        const struct key *key = find_key(member->key);
        if (!key)
            return refuse_key(&reading, member);
        if (json_object_get(values, key->name))
            return outline_error(outline, member->key_offset, err, "`%s` is given twice", key->name);
        if (json_is_null(member->value))
            continue;
        reading.key = key->name;
        json_t *value =
            key->is_list ? key_read_list(&reading, member, key->read) : key->read(&reading, member);
        if (json_object_set_new(values, key->name, value) != 0)
            return false;
    }
    return true;
}

static json_t *scrubbed_copy(struct arena *arena, const json_t *value, bool is_script)
{
    if (json_is_string(value))
        return json_string((is_script ? url_scrub_script : url_scrub)(arena, json_string_value(value)));
    json_t *copy = json_copy((json_t *)value), *child;
    const char *key;
    size_t index;
    json_array_foreach(value, index, child)
        json_array_set_new(copy, index, scrubbed_copy(arena, child, is_script));
    json_object_foreach((json_t *)value, key, child)
        json_object_set_new(copy, key, scrubbed_copy(arena, child, is_script));
    return copy;
}

static json_t *make_document(struct arena *arena, const json_t *values)
{
    json_t *document = json_keep(arena, json_object());
    for (const struct key *key = recipe_key_table; key->name; key++) {
        json_t *value = json_object_get(values, key->name);
        if (value)
            json_object_set_new(document, key->name,
                                key->is_literal ? json_incref(value)
                                                : scrubbed_copy(arena, value, text_equal(key->name, "run")));
    }
    return document;
}

static const char *text_or(const json_t *values, const char *key, const char *fallback)
{
    const char *text = json_text(values, key);
    return text ? text : fallback;
}

static struct strv distinct(struct arena *arena, const struct strv *texts)
{
    struct strv once = {};
    vec_each(text, texts)
        strv_add_unique(arena, &once, *text);
    return once;
}

static const char *default_name(struct arena *arena, const char *path)
{
    const char *name = path_name(path), *dot = strrchr(name, '.');
    const char *stem = dot ? arena_copy(arena, name, (size_t)(dot - name)) : name;
    return key_is_safe_name(stem) ? stem : "image";
}

static struct strv all_components(struct arena *arena, const json_t *values)
{
    const char *flavor = text_or(values, "flavor", "base");
    struct strv components = json_strings(arena, values, "components");
    if (!text_equal(flavor, "base"))
        strv_add(arena, &components, "cublas", "cufft", "curand", "cusolver", "cusparse", "nccl", "npp",
                 "nvjpeg", "nvrtc", "nvtx");
    if (text_equal(flavor, "devel"))
        strv_add(arena, &components, "cupti", "gdb", "nsight-compute", "nvcc", "sanitizer");
    components = distinct(arena, &components);
    strv_sort(&components);
    return components;
}

/* NVIDIA's names are cuda_12.4.0_550.54.14_linux.run, cudnn-linux-x86_64-8.9.7.29_cuda12-archive.tar.xz and
 * cudnn-10.0-linux-x64-v7.6.5.32.tgz. */
static const char *version_in_name(struct arena *arena, const char *file, const char *const *markers,
                                   size_t fields)
{
    for (; *markers; markers++) {
        const char *version = version_after(arena, path_name(file), *markers);
        if (version)
            return version_truncate(arena, version, fields);
    }
    return nullptr;
}

/* From 11 on, a build serves a whole major version. */
static const char *toolkit_in_cudnn_name(struct arena *arena, const char *file)
{
    const char *name = path_name(file), *number = text_after(strstr(name, "_cuda") ?: "", "_cuda");
    if (!number && strstr(name, "-linux-x64-v"))
        number = text_after(name, "cudnn-");
    if (!number || !version_fields(number))
        return nullptr;
    return version_truncate(arena, number, version_field(number, 0) >= 11 ? 1 : 2);
}

static void take_versions(struct arena *arena, const json_t *values, struct recipe *recipe)
{
    recipe->toolkit = json_text(values, "toolkit");
    if (recipe->toolkit && key_names_file(recipe->toolkit)) {
        recipe->toolkit_file = recipe->toolkit;
        recipe->toolkit = version_in_name(arena, recipe->toolkit_file,
                                          (const char *const[]){"cuda_", "redistrib_", nullptr}, 2);
    }
    recipe->cudnn = text_or(values, "cudnn", json_is_true(json_object_get(values, "cudnn")) ? "" : nullptr);
    if (recipe->cudnn && key_names_file(recipe->cudnn)) {
        recipe->cudnn_file = recipe->cudnn;
        const char *version = version_in_name(arena, recipe->cudnn_file,
                                              (const char *const[]){"-v", "x86_64-", "sbsa-", nullptr}, 3);
        recipe->cudnn = version ? version : "";
        recipe->cudnn_toolkit = toolkit_in_cudnn_name(arena, recipe->cudnn_file);
    }
}

static struct map string_map(struct arena *arena, const json_t *object)
{
    struct map map = {};
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value)
        map_put(arena, &map, key, json_string_value(value));
    return map;
}

static void take_files_and_steps(struct arena *arena, const json_t *values, struct recipe *recipe)
{
    struct map files = string_map(arena, json_object_get(values, "files"));
    map_each(file, &files)
        map_put(arena, &recipe->files, path_in_image(arena, file->key),
                path_join(arena, recipe->folder, file->value));

    size_t index;
    const json_t *step;
    json_array_foreach(json_object_get(values, "run"), index, step)
        vec_push(arena, &recipe->run,
                 (struct run_step){.sh = text_or(step, "sh", json_string_value(step)),
                                   .limits_inputs = json_is_object(step),
                                   .inputs = json_strings(arena, step, "inputs")});
}

static struct recipe make_recipe(struct arena *arena, const char *path, const json_t *values)
{
    struct strv gpus = json_strings(arena, values, "gpus");
    struct recipe recipe = {
        .path = path,
        .folder = path_parent(arena, file_absolute(arena, path)),
        .document = make_document(arena, values),
        .name = text_or(values, "name", default_name(arena, path)),
        .arch = text_or(values, "arch", "amd64"),
        .base =
            text_or(values, "base", json_array_size(json_object_get(values, "apt")) ? "debian:12" : "slim"),
        .driver = json_text(values, "driver"),
        .toolkit_from = json_text(values, "toolkit_from"),
        .as_of = json_text(values, "as_of"),
        .compat = json_is_true(json_object_get(values, "compat")),
        .bytecode = !json_is_false(json_object_get(values, "bytecode")),
        .gpus = distinct(arena, &gpus),
        .components = all_components(arena, values),
        .apt = json_strings(arena, values, "apt"),
        .conda = json_strings(arena, values, "conda"),
        .pip = json_strings(arena, values, "pip"),
        .channels = json_strings(arena, values, "channels"),
        .accept = json_strings(arena, values, "accept"),
        .env = string_map(arena, json_object_get(values, "env")),
        .labels = string_map(arena, json_object_get(values, "labels")),
        .workdir = json_text(values, "workdir"),
        .user = json_text(values, "user"),
        .entrypoint = json_strings(arena, values, "entrypoint"),
        .cmd = json_strings(arena, values, "cmd"),
    };
    if (!recipe.channels.len)
        vec_push(arena, &recipe.channels, "conda-forge");
    take_versions(arena, values, &recipe);
    take_files_and_steps(arena, values, &recipe);
    return recipe;
}

/* Goes by the words in NVIDIA's names. */
static bool check_platform(const struct recipe *recipe, const char *file, struct error *err)
{
    static const char *const systems[] = {"*windows*", "*win10*", "*.exe", "*.zip", "*ppc64le*", nullptr};
    static const char *const arm[] = {"*sbsa*", "*aarch64*", nullptr};
    static const char *const x86[] = {"*x86_64*", "*-x64-*", "*_linux.run", nullptr};
    const char *name = file ? path_name(file) : "";
    if (!text_matches_any(name, systems) &&
        !text_matches_any(name, text_equal(recipe->arch, "arm64") ? x86 : arm))
        return true;
    return error_set(err, ERROR_RECIPE, "%s: `%.*s` is not for Linux on %s", recipe->path,
                     (int)strcspn(name, "?"), name, recipe->arch);
}

static bool check_together(const struct recipe *recipe, struct error *err)
{
    if (!recipe->driver && !recipe->toolkit && !recipe->toolkit_file) {
        error_record(err, ERROR_RECIPE, "%s: a recipe needs `toolkit` or `driver`", recipe->path);
        return error_hint(err, "add \"toolkit\": \"12.9\", or the oldest driver that the image must run on, "
                               "such as \"driver\": \"535\"");
    }
    if (recipe->toolkit_file && text_equal(recipe->toolkit_from, "conda-forge"))
        return error_set(err, ERROR_RECIPE,
                         "%s: `toolkit` names a file, so `toolkit_from` cannot be conda-forge", recipe->path);
    return check_platform(recipe, recipe->toolkit_file, err) &&
           check_platform(recipe, recipe->cudnn_file, err);
}

bool recipe_parse(struct arena *arena, const char *path, struct bytes text, struct recipe *out,
                  struct error *err)
{
    if (text.len > LIMIT_RECIPE_SIZE)
        return error_set(err, ERROR_RECIPE, "`%s` is larger than the limit of %zu MiB for a recipe", path,
                         LIMIT_RECIPE_SIZE / MIB);
    struct outline outline;
    if (!outline_parse(arena, path, text, &outline, err)) {
        if (text_matches_any(path, (const char *const[]){"*.yml", "*.yaml", "*.txt", nullptr}))
            error_record_hint(err, "`cudabox init %s` makes a recipe from this file",
                              text_shell_quote(arena, path));
        return false;
    }
    json_t *values = json_keep(arena, json_object());
    if (!read_keys(&outline, values, err))
        return false;
    *out = make_recipe(arena, path, values);
    return check_together(out, err);
}

bool recipe_load(struct arena *arena, const char *path, struct recipe *out, struct error *err)
{
    struct bytes text;
    if (file_read(arena, path, LIMIT_RECIPE_SIZE, &text, err))
        return recipe_parse(arena, path, text, out, err);
    if (err->kind == ERROR_NOT_FOUND)
        error_record_hint(err, "`cudabox init` writes a recipe");
    err->kind = ERROR_RECIPE;
    return false;
}
