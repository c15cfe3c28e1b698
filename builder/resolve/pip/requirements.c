#include "resolve/pip/requirements.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "base/url.h"
#include "format/requirements.h"
#include "format/text_file.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

enum {
    MOST_FILES = 256
};

struct reading {
    struct arena *arena;
    struct pip_requirements *out;
    const char *folder; /* that included files are relative to */
    bool constrains;
    const char *file;              /* its real path; null for the recipe */
    const struct reading *outside; /* that included this one */
};

const char *pip_local_path(struct arena *arena, const struct recipe *recipe, const char *place)
{
    if (url_has_scheme(place))
        return url_to_path(arena, place);
    const char *path = path_join(arena, recipe->folder, url_to_path(arena, place) ?: place);
    return file_real_path(arena, path) ?: path;
}

const char *pip_url(struct arena *arena, const struct recipe *recipe, const char *place)
{
    if (url_has_scheme(place))
        return place;
    return arena_printf(arena, "file://%s", url_encode(arena, pip_local_path(arena, recipe, place), "/"));
}

/* Ends a string where `tail` points into it, and returns the part cut off. */
static char *cut(struct arena *arena, char *tail)
{
    char *copy = arena_strdup(arena, tail ? tail : "");
    if (tail)
        *tail = '\0';
    return copy;
}

/* "LOCATION[@REF][#egg=NAME&subdirectory=PATH&sha256=HEX][EXTRAS][; MARKER]" */
static void split_location(struct arena *arena, const char *text, struct pip_source *source)
{
    char *rest = arena_strdup(arena, text);
    source->marker = text_trim(arena, cut(arena, strstr(rest, "; ") ?: strstr(rest, " ;")));
    rest = text_trim(arena, rest);
    if (text_ends_with(rest, "]"))
        source->extras = cut(arena, strrchr(rest, '['));
    char *mark = url_has_scheme(rest) ? strchr(rest, '#') : strstr(rest, "#egg=");
    struct strv fragment = strv_split(arena, cut(arena, mark), "#&");
    vec_each(pair, &fragment) {
        if (text_starts_with(*pair, "egg=") && strchr(*pair, '['))
            source->extras = strchr(*pair, '[');
        source->subdirectory = text_after(*pair, "subdirectory=") ?: source->subdirectory;
        source->sha256 = text_after(*pair, "sha256=") ?: source->sha256;
    }
    if (text_starts_with(rest, "git+") && strstr(rest, "://")) {
        char *path = strchrnul(strstr(rest, "://") + strlen("://"), '/');
        const char *ref = cut(arena, strrchr(path, '@'));
        source->kind = SOURCE_GIT;
        source->ref = *ref ? url_decode(arena, ref + 1) : nullptr;
    }
    source->location = rest;
}

static void add_hash(const struct reading *reading, const char *name, const char *digest)
{
    if (!map_get(&reading->out->hashes, name))
        map_put(reading->arena, &reading->out->hashes, name, arena_make(reading->arena, struct strv));
    strv_add(reading->arena, map_get(&reading->out->hashes, name), digest);
}

static void add_spec(const struct reading *reading, const char *spec)
{
    strv_add(reading->arena, reading->constrains ? &reading->out->constraints : &reading->out->specs, spec);
}

static bool add_location(const struct reading *reading, const char *text, struct pip_source source,
                         const struct strv *hashes, struct error *err)
{
    static const char *const unsupported[] = {"hg+*", "svn+*", "bzr+*", "git+git@*", "git@*", nullptr};
    struct arena *arena = reading->arena;
    struct pip_requirements *out = reading->out;
    split_location(arena, text, &source);
    if (text_matches_any(source.location, unsupported))
        return error_set(err, ERROR_RECIPE,
                         "a repository must be written as git+https://... or git+ssh://...");
    if (source.subdirectory && !path_in_image(arena, source.subdirectory))
        return error_set(err, ERROR_RECIPE, "the subdirectory leads out of the package");
    const char *path =
        source.kind == SOURCE_GIT ? nullptr : pip_local_path(arena, out->recipe, source.location);
    struct stat status;
    if (path && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        source.kind = SOURCE_FOLDER;
    strv_add(arena, &out->places, source.location);

    const char *file = path_name(arena_copy(arena, source.location, strcspn(source.location, "?")));
    if (source.kind != SOURCE_ARCHIVE || !text_ends_with(file, ".whl")) {
        source.sha256 = hashes->len ? hashes->items[0] : source.sha256;
        if (!reading->constrains)
            vec_push(arena, &out->sources, source);
        return !reading->constrains || error_set(err, ERROR_RECIPE, "source code cannot be a constraint");
    }
    const char *name = requirement_name(arena, arena_copy(arena, file, strcspn(file, "-")));
    if (!name)
        return error_set(err, ERROR_RECIPE, "`%s` is not the name of a wheel", file);
    vec_each(digest, hashes)
        add_hash(reading, name, *digest);
    if (source.sha256)
        add_hash(reading, name, source.sha256);
    add_spec(reading, arena_printf(arena, "%s%s @ %s %s", name, source.extras,
                                   pip_url(arena, out->recipe, source.location), source.marker));
    return true;
}

/* These would pass for source archives, or for projects that anyone may have put on an index. */
static bool check_for_slips(const char *text, struct error *err)
{
    static const struct {
        const char *pattern, *advice;
    } slips[] = {
        {"*.txt", "to include a requirements file, put `-r ` before its name"},
        {"*setup.py", "name the project's folder, not a file in it"},
        {"*pyproject.toml", "name the project's folder, not a file in it"},
        {"http*://*.git", "a repository must be written as git+https://..."},
    };
    for (size_t i = 0; i < ARRAY_LEN(slips); i++)
        if (fnmatch(slips[i].pattern, text, 0) == 0)
            return error_set(err, ERROR_RECIPE, "%s", slips[i].advice);
    return true;
}

static bool add_requirement(const struct reading *reading, const char *text, bool editable,
                            const struct strv *hashes, struct error *err)
{
    struct arena *arena = reading->arena;
    const char *name = text_starts_with(text, "git@") ? nullptr : requirement_name(arena, text);
    size_t head = strspn(text, NAME_CHARACTERS "[], ");
    struct pip_source source = {.extras = "", .editable = editable};
    if (name && text[head] == '@') {
        source.extras = strchrnul(text_trim(arena, arena_copy(arena, text, head)), '[');
        return add_location(reading, text + head + 1, source, hashes, err);
    }
    if (editable || !name)
        return add_location(reading, text, source, hashes, err);
    vec_each(digest, hashes)
        add_hash(reading, name, *digest);
    add_spec(reading, text);
    return true;
}

static bool read_lines(const struct reading *reading, const char *text, const char *where, struct error *err);

static bool include(const struct reading *reading, const char *name, bool constrains, struct error *err)
{
    struct arena *arena = reading->arena;
    if (url_has_scheme(name))
        return error_set(err, ERROR_RECIPE, "a requirements file must be local: save it beside the recipe");
    const char *path = path_join(arena, reading->folder, url_to_path(arena, name) ?: name), *text;
    const char *real = pip_local_path(arena, reading->out->recipe, path);
    for (const struct reading *outer = reading; outer; outer = outer->outside)
        if (text_equal(outer->file, real))
            return error_set(err, ERROR_RECIPE, "`%s` includes itself", name);
    if (reading->out->files.len >= MOST_FILES)
        return error_set(err, ERROR_RECIPE, "more than %d files are included", MOST_FILES);
    if (!text_file_read(arena, path, LIMIT_RECIPE_SIZE, &text, err)) {
        err->kind = err->kind == ERROR_NOT_FOUND ? ERROR_RECIPE : err->kind;
        return false;
    }
    strv_add(arena, &reading->out->files, path);
    const struct reading inner = {arena, reading->out, path_parent(arena, path), constrains, real, reading};
    return read_lines(&inner, text, name, err);
}

static const char *option_value(struct arena *arena, const char *line, char letter, const char *name)
{
    const char *value = requirement_option(arena, line, letter, name);
    size_t len = value ? strlen(value) : 0;
    if (len > 2 && strchr("\"'", *value) && value[len - 1] == *value)
        return arena_copy(arena, value + 1, len - 2);
    return len ? value : nullptr;
}

/* As in pip, a folder beside the included file comes first. It is named from the recipe, for the lock's sake.
 */
static const char *links_place(const struct reading *reading, const char *typed)
{
    struct arena *arena = reading->arena;
    const char *beside = path_join(arena, reading->folder, typed);
    const char *from_recipe = text_after(beside, arena_printf(arena, "%s/", reading->out->recipe->folder));
    return *typed != '/' && from_recipe && file_exists(beside) ? from_recipe : typed;
}

static bool take_place(const struct reading *reading, const char *line)
{
    struct arena *arena = reading->arena;
    struct pip_requirements *out = reading->out;
    const char *place;
    if ((place = option_value(arena, line, 'i', "index-url"))) {
        out->index = place;
    } else if ((place = option_value(arena, line, 0, "extra-index-url"))) {
        strv_add_unique(arena, &out->extra_indexes, place);
    } else if ((place = option_value(arena, line, 'f', "find-links"))) {
        place = links_place(reading, place);
        strv_add_unique(arena, &out->find_links, place);
    }
    strv_add(arena, &out->places, place);
    return place;
}

static bool take_switch(const struct reading *reading, const char *line)
{
    /* cudabox behaves so anyway, or they only shape pip's own run. */
    static const char *const needless[] = {"--no-build-isolation", "--use-pep517",       "--require-hashes",
                                           "--no-cache-dir",       "--upgrade",          "-U",
                                           "--prefer-binary",      "--use-feature[ =]*", nullptr};
    static const char *const with_value[] = {"no-binary", "only-binary", "trusted-host"};
    struct arena *arena = reading->arena;
    const char *for_uv = text_equal(line, "--pre")       ? "--prerelease=allow"
                         : text_equal(line, "--no-deps") ? line
                                                         : nullptr;
    for (size_t i = 0; i < ARRAY_LEN(with_value); i++) {
        const char *value = option_value(arena, line, 0, with_value[i]);
        for_uv = value ? arena_printf(arena, "--%s=%s", with_value[i], value) : for_uv;
    }
    if (for_uv)
        strv_add_unique(arena, &reading->out->options, for_uv);
    reading->out->no_index |= text_equal(line, "--no-index");
    return for_uv || text_equal(line, "--no-index") || text_matches_any(line, needless);
}

/* `item` is one requirement or one option. */
static bool add_item(const struct reading *reading, const char *item, const struct strv *hashes,
                     struct error *err)
{
    struct arena *arena = reading->arena;
    const char *value;
    if (*item != '-')
        return check_for_slips(item, err) && add_requirement(reading, item, false, hashes, err);
    if ((value = option_value(arena, item, 'e', "editable")))
        return add_requirement(reading, value, true, hashes, err);
    if ((value = option_value(arena, item, 'r', "requirement")))
        return include(reading, value, reading->constrains, err);
    if ((value = option_value(arena, item, 'c', "constraint")))
        return include(reading, value, true, err);
    return take_place(reading, item) || take_switch(reading, item) ||
           error_set(err, ERROR_RECIPE, "`%s` is not an option that cudabox knows, or lacks its value",
                     url_scrub(arena, item));
}

static bool read_line(const struct reading *reading, const char *line, struct error *err)
{
    struct arena *arena = reading->arena;
    struct strv items = {}, hashes = {};
    if (strstr(url_scrub(arena, line), "${")) /* its value would go into the lock */
        return error_set(err, ERROR_RECIPE, "a variable may stand only for a URL's user, password or token");
    line = url_fill_in(arena, line);
    while (*line) {
        const char *end = strstr(line, " -") ?: strchr(line, '\0');
        const char *item = text_trim(arena, arena_copy(arena, line, (size_t)(end - line)));
        const char *hash = option_value(arena, item, 0, "hash");
        if (hash && !text_starts_with(hash, "sha256:"))
            return error_set(err, ERROR_RECIPE, "only sha256 hashes can be checked");
        strv_add(arena, hash ? &hashes : &items, hash ? text_after(hash, "sha256:") : item);
        line = end + (*end != '\0');
    }
    if (items.len > 1 && strv_contains(&items, "--no-deps")) {
        error_set(err, ERROR_RECIPE, "`--no-deps` applies to every package, not to one");
        return error_hint(err, "give it a line of its own, or install that one package in a `run` step");
    }
    vec_each(item, &items)
        if (!add_item(reading, *item, &hashes, err))
            return false;
    return true;
}

static bool read_lines(const struct reading *reading, const char *text, const char *where, struct error *err)
{
    struct arena *arena = reading->arena;
    struct requirement_lines lines = requirements_split(arena, text);
    vec_each(line, &lines) {
        const char *shown = url_scrub(arena, line->text);
        strv_add(arena, &reading->out->lines, shown);
        if (!read_line(reading, line->text, err))
            return error_context(err, "reading `%s` in `%s`", shown, where);
    }
    return true;
}

bool pip_requirements_add(struct arena *arena, struct pip_requirements *requirements, const char *line,
                          struct error *err)
{
    return add_requirement(&(struct reading){arena, requirements}, line, false, &(struct strv){}, err);
}

bool pip_requirements_read(struct arena *arena, const struct recipe *recipe, struct pip_requirements *out,
                           struct error *err)
{
    *out = (struct pip_requirements){recipe};
    return read_lines(&(struct reading){arena, out, recipe->folder}, strv_join(arena, &recipe->pip, "\n"),
                      "pip", err);
}

/* Line ends do not count, because git may change them from one checkout to the next. */
static void add_description(struct arena *arena, const char *folder, struct buf *out)
{
    static const char *const names[] = {"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        scoped_error struct error absent = {};
        const char *text;
        if (text_file_read(arena, path_join(arena, folder, names[i]), LIMIT_RECIPE_SIZE, &text, &absent))
            buf_add_text(out, sha256_of(text_bytes(text)).hex);
    }
}

struct sha256 pip_requirements_digest(struct arena *arena, const struct pip_requirements *requirements,
                                      const struct sha256 *request)
{
    scoped_buf struct buf text = {};
    if (requirements->files.len)
        buf_add_text(&text, strv_join(arena, &requirements->lines, "\n"));
    vec_each(source, &requirements->sources)
        if (source->kind == SOURCE_FOLDER)
            add_description(arena,
                            path_join(arena, pip_local_path(arena, requirements->recipe, source->location),
                                      source->subdirectory ?: "."),
                            &text);
    if (!text.len)
        return *request;
    buf_add_text(&text, request->hex);
    return sha256_of(buf_bytes(&text));
}
