#include "resolve/pip/pylock.h"

#include "base/path.h"
#include "base/text.h"
#include "base/url.h"
#include "format/requirements.h"
#include "format/toml.h"

#include <string.h>

struct node {
    const char *index;
    struct strv depends;
};

static struct node *find_node(struct arena *arena, struct map *nodes, const char *name)
{
    if (!map_get(nodes, name))
        map_put(arena, nodes, name, arena_make(arena, struct node));
    return map_get(nodes, name);
}

static struct map read_graph(struct arena *arena, const char *text)
{
    struct map nodes = {};
    const char *name = "";
    struct strv lines = strv_split(arena, text, "\n");
    vec_each(line, &lines) {
        const char *index = text_after(text_trim(arena, *line), "# from "), *via = strstr(*line, "# via ");
        if (index)
            find_node(arena, &nodes, name)->index = index;
        else if (**line != ' ')
            name = requirement_name(arena, *line) ?: "";
        struct strv users = strv_split(arena, via ? via + strlen("# via") : "", ",");
        vec_each(user, &users) {
            const char *dependent = requirement_name(arena, text_trim(arena, *user));
            if (dependent)
                strv_add(arena, &find_node(arena, &nodes, dependent)->depends, name);
        }
    }
    return nodes;
}

static const char *file_name(struct arena *arena, const json_t *file)
{
    const char *url = json_text(file, "url"), *path = json_text(file, "path");
    if (json_text(file, "name"))
        return json_text(file, "name");
    return url    ? url_decode(arena, path_name(arena_copy(arena, url, strcspn(url, "?#"))))
           : path ? path_name(path)
                  : "";
}

static unsigned long newest_glibc(const char *platforms)
{
    unsigned long newest = text_equal(platforms, "any.whl") ? 0 : 1;
    for (const char *at = platforms; (at = strstr(at, "manylinux")); at++) {
        const char *rest = at + strlen("manylinux");
        unsigned long minor = text_starts_with(rest, "_2_")    ? strtoul(rest + strlen("_2_"), nullptr, 10)
                              : text_starts_with(rest, "2014") ? 17
                              : text_starts_with(rest, "2010") ? 12
                                                               : 5;
        newest = MAX(newest, MIN(minor, 999));
    }
    return newest;
}

/* All that uv lists fit. As pip does, prefer the most specific: by ABI, Python, platform and build number. */
static uint64_t wheel_score(struct arena *arena, const char *name)
{
    struct strv parts = strv_split(arena, name, "-");
    if (parts.len < 5)
        return 0;
    const char *python = parts.items[parts.len - 3], *abi = parts.items[parts.len - 2];
    uint64_t score = text_equal(abi, "none") ? 1 : text_starts_with(abi, "abi3") ? 2 : 3;
    score = score * 1000 +
            (text_starts_with(python, "cp3") ? strtoul(python + strlen("cp3"), nullptr, 10) % 1000 : 0);
    score = score * 1000 + newest_glibc(parts.items[parts.len - 1]);
    return score * 1000000 + (parts.len > 5 ? strtoul(parts.items[2], nullptr, 10) % 1000000 : 0);
}

static const json_t *best_file(struct arena *arena, const json_t *entry)
{
    const json_t *best = nullptr, *wheel = nullptr;
    size_t index = 0;
    json_array_foreach(json_object_get(entry, "wheels"), index, wheel)
        if (!best || wheel_score(arena, file_name(arena, wheel)) > wheel_score(arena, file_name(arena, best)))
            best = wheel;
    best = best ? best : json_object_get(entry, "sdist");
    return best ? best : json_object_get(entry, "archive");
}

/* A form in which two spellings of one place are equal. */
static const char *comparable(struct arena *arena, const struct recipe *recipe, const char *place)
{
    const char *path = pip_local_path(arena, recipe, place);
    char *text = arena_strdup(arena, path ? path : url_scrub(arena, place));
    while (text_ends_with(text, "/"))
        text[strlen(text) - 1] = '\0';
    return text;
}

/* Null unless `address` is one of the indexes. */
static const char *index_source(struct arena *arena, const struct pylock *pylock, const char *address)
{
    const struct pip_requirements *requirements = pylock->requirements;
    const struct recipe *recipe = requirements->recipe;
    struct strv indexes = {};
    strv_add_array(arena, &indexes, requirements->extra_indexes.items);
    strv_add(arena, &indexes, requirements->index);
    address = comparable(arena, recipe, address);
    vec_each(index, &indexes)
        if (text_equal(address, comparable(arena, recipe, *index)))
            return arena_printf(arena, "pypi:%s", url_scrub(arena, *index));
    return pylock->pypi && text_equal(address, comparable(arena, recipe, pylock->pypi)) ? "pypi" : nullptr;
}

/* A local file is named from the place that the recipe gave, so that a relative path stays relative. */
static const char *file_source(struct arena *arena, const struct pylock *pylock, const json_t *file)
{
    const struct recipe *recipe = pylock->requirements->recipe;
    const char *url = json_text(file, "url");
    const char *address = comparable(arena, recipe, url ? url : json_text(file, "path"));
    vec_each(place, &pylock->requirements->places) {
        const char *folder = comparable(arena, recipe, *place);
        if (!url_has_scheme(*place) && path_is_within(address, folder))
            return text_equal(address, folder) ? *place
                                               : path_join(arena, *place, address + strlen(folder) + 1);
    }
    return address;
}

static bool read_package(struct arena *arena, const struct pylock *pylock, const json_t *entry,
                         struct map *nodes, struct package *out, struct error *err)
{
    const char *name = json_text(entry, "name");
    const struct node *node = find_node(arena, nodes, name ? name : "");
    *out = (struct package){
        PACKAGE_WHEEL,
        .name = name,
        .version = json_text(entry, "version"),
        .build = "",
        .path = "",
        .details = json_keep(arena, json_pack("{so}", "depends", json_from_strv(&node->depends)))};
    if (name && json_object_get(entry, "directory"))
        return true;
    const json_t *file = best_file(arena, entry);
    const char *file_text = file_name(arena, file);
    bool has_place = json_text(file, "url") || json_text(file, "path");
    if (!name || !out->version || !has_place || !*file_text || strchr(file_text, '/'))
        return error_set(err, ERROR_RECIPE, "uv chose no file of `%s` that can be locked",
                         name ? name : "a package");

    out->kind = text_ends_with(file_text, ".whl") ? PACKAGE_WHEEL : PACKAGE_PYTHON_SOURCE;
    out->source = node->index ? index_source(arena, pylock, node->index) : nullptr;
    if (out->source)
        out->path = path_join(arena, name, file_text);
    else
        out->source = file_source(arena, pylock, file);
    const char *digest = json_text(json_object_get(file, "hashes"), "sha256");
    if (!digest || !sha256_parse(digest, &out->sha256))
        out->sha256 = (struct sha256){};
    out->size = (uint64_t)MAX(json_number(file, "size"), 0);
    return true;
}

bool pylock_read(struct arena *arena, const struct pylock *pylock, struct packages *out, struct error *err)
{
    json_t *document = nullptr;
    if (!toml_parse(arena, pylock->files, &document, err))
        return error_context(err, "reading uv's answer");
    struct map nodes = read_graph(arena, pylock->graph);
    size_t index = 0;
    const json_t *entry = nullptr;
    json_array_foreach(json_object_get(document, "packages"), index, entry) {
        struct package package;
        if (!read_package(arena, pylock, entry, &nodes, &package, err))
            return false;
        vec_push(arena, out, package);
    }
    return true;
}
