/* conda's files: environment.yml (CEP 24), explicit lists (CEP 23) and `conda list`, with or without
 * --export. */
#include "base/path.h"
#include "base/text.h"
#include "base/url.h"
#include "format/matchspec.h"
#include "format/requirements.h"
#include "format/yaml.h"
#include "import/readers.h"
#include "recipe/keys.h"

#include <string.h>
#include <strings.h>

static size_t offset_of(const struct source_file *file, const char *text)
{
    const char *found = strstr(file->text, text);
    return found ? (size_t)(found - file->text) : 0;
}

static bool refuse_at(struct import *import, const struct source_file *file, const char *text,
                      const char *problem, struct error *err)
{
    return import_refuse(import, file, offset_of(file, text), problem, err);
}

static bool add_spec(struct import *import, const struct source_file *file, const char *text,
                     struct error *err)
{
    /* A few other packages really have versions that start with a "v". */
    static const char *const numbered[] = {"*cud*", "python", "pytorch", nullptr};
    struct arena *arena = import->arena;
    struct matchspec spec;
    if (text_ends_with(text, ","))
        return refuse_at(import, file, text,
                         "remove the comma at the end: each package has a line of its own", err);
    if (!matchspec_parse(arena, text, &spec, err))
        return refuse_at(import, file, text, arena_strdup(arena, err->cause), err);
    text = text_trim(arena, text);
    vec_push(arena, &import->conda,
             text_matches_any(spec.name, numbered) ? import_without_v(arena, text) : text);
    return true;
}

/* "linux", "win or osx", "unix and not osx". A word that names no system, such as py38, rules nothing out. */
static bool selector_applies(struct arena *arena, const char *selector)
{
    static const char *const ours[] = {"linux", "linux64", "linux-64", "unix", nullptr};
    static const char *const others[] = {"win*", "osx*", nullptr};
    struct strv words = strv_split(arena, selector, "#[]() ");
    bool holds = true, is_negated = false;
    vec_each(word, &words) {
        if (text_equal(*word, "or") && holds)
            return true;
        if (text_equal(*word, "or"))
            holds = true;
        else if (text_matches_any(*word, is_negated ? ours : others))
            holds = false;
        is_negated = text_equal(*word, "not");
    }
    return holds;
}

/* Blanks each line that ends with another system's selector, such as "# [win]". */
static const char *apply_selectors(struct import *import, const char *text)
{
    char *kept = arena_strdup(import->arena, text);
    for (char *line = kept, *end; *line; line = end + (*end == '\n')) {
        end = line + strcspn(line, "\n");
        char *item = text_trim(import->arena, arena_copy(import->arena, line, (size_t)(end - line)));
        if (!text_matches_any(item, (const char *const[]){"-* #\\[*]", "-* # \\[*]", nullptr}) ||
            selector_applies(import->arena, strrchr(item, '#')))
            continue;
        import_leave_out(import, "`%s` is for another system", text_trim(import->arena, item + 1));
        memset(line, ' ', (size_t)(end - line));
    }
    return kept;
}

static bool read_pip_list(struct import *import, const struct source_file *file, const json_t *list,
                          struct error *err)
{
    if (!json_is_array(list) && !json_is_null(list))
        return refuse_at(import, file, "pip:", "`pip:` takes a list, with `- ` before each package", err);
    size_t index;
    const json_t *item;
    const char *place = file->text + offset_of(file, "pip:");
    json_array_foreach(list, index, item) {
        if (!json_is_string(item) && !json_is_null(item))
            return refuse_at(import, file, "pip:",
                             "an item of `pip:` is not text: put quotes round one that has `: ` in it", err);
        struct requirement_lines lines =
            requirements_split(import->arena, json_is_null(item) ? "" : json_string_value(item));
        vec_each(line, &lines) {
            const char *found = strstr(place, line->text);
            if (found)
                place = found;
            if (!import_requirement(import, file, (size_t)(place - file->text), line->text, err))
                return false;
        }
    }
    return true;
}

static bool read_dependency(struct import *import, const struct source_file *file, json_t *item,
                            struct error *err)
{
    if (json_is_string(item))
        return add_spec(import, file, json_string_value(item), err);
    if (json_is_array(item))
        return refuse_at(import, file, "dependencies", "`dependencies` has a list inside a list", err);
    const char *key;
    json_t *value;
    json_object_foreach(item, key, value) {
        if (strcasecmp(key, "pip") == 0) {
            if (!read_pip_list(import, file, value, err))
                return false;
        } else if (!text_starts_with(key, "sel(") || !json_is_string(value)) {
            return refuse_at(import, file, key, "the only section that `dependencies` can have is `pip:`",
                             err);
        } else if (!selector_applies(import->arena, key)) {
            import_leave_out(import, "`%s` is for another system", json_string_value(value));
        } else if (!add_spec(import, file, json_string_value(value), err)) {
            return false;
        }
    }
    return true;
}

static bool read_dependencies(struct import *import, const struct source_file *file, const json_t *list,
                              struct error *err)
{
    if (!json_is_array(list))
        return refuse_at(import, file, "dependencies",
                         "`dependencies` takes a list, with `- ` before each package", err);
    size_t index;
    json_t *item;
    json_array_foreach(list, index, item)
        if (!read_dependency(import, file, item, err))
            return false;
    return true;
}

static void add_channel(struct import *import, const struct source_file *file, const char *channel)
{
    if (channel && *channel == '.')
        channel = import_rebase(import, file, channel);
    else if (channel && !strchr(channel, '/'))
        channel = text_lower(import->arena, channel);
    if (channel && !text_equal(channel, "nodefaults"))
        vec_push(import->arena, &import->channels, channel);
}

static void read_variables(struct import *import, json_t *variables)
{
    const char *name;
    json_t *value;
    json_object_foreach(variables, name, value)
        if (text_is_identifier(name) && (json_is_string(value) || json_is_null(value)))
            map_put(import->arena, &import->env, name, json_is_null(value) ? "" : json_string_value(value));
        else
            import_leave_out(import, "the variable `%s` has no plain name and value", name);
}

static bool read_section(struct import *import, const struct source_file *file, const char *key,
                         json_t *value, struct error *err)
{
    const char *section = text_lower(import->arena, key), *text = json_string_value(value);
    if (text_equal(section, "dependencies"))
        return read_dependencies(import, file, value, err);
    if (text_equal(section, "channels")) {
        add_channel(import, file, text);
        for (size_t i = 0; i < json_array_size(value); i++)
            add_channel(import, file, json_string_value(json_array_get(value, i)));
    } else if (text_equal(section, "variables") && json_is_object(value)) {
        read_variables(import, value);
    } else if (text_equal(section, "name") && text && key_is_safe_name(text)) {
        import->name = text;
    } else if (text_equal(section, "prefix")) {
        import_leave_out(import, "`prefix`: packages are installed in /opt/conda");
    } else if (!json_is_null(value)) {
        import_leave_out(import, "`%s` has no place in a recipe", key);
    }
    return true;
}

bool import_environment(struct import *import, const struct source_file *file, struct error *err)
{
    json_t *document, *value;
    const char *key;
    if (!yaml_parse(import->arena, text_bytes(apply_selectors(import, file->text)), file->path, &document,
                    err))
        return false;
    if (!json_is_object(document))
        return error_set(err, ERROR_RECIPE, "`%s` is no conda environment: it has no `dependencies:`",
                         file->path);
    json_object_foreach(document, key, value)
        if (!read_section(import, file, key, value, err))
            return false;
    return true;
}

/* A well-known channel goes by its name, so that the recipe works behind any mirror. */
static const char *channel_of(struct arena *arena, const char *url)
{
    static const char *const known[] = {"conda-forge", "bioconda",        "nvidia",      "nvidia/label/*",
                                        "pytorch",     "pytorch-nightly", "pytorch3d",   "pyg",
                                        "rapidsai",    "xformers",        "huggingface", "anaconda",
                                        nullptr};
    if (text_ends_with(url, "/pkgs/main"))
        return "defaults";
    for (const char *slash = url; (slash = strchr(slash, '/')); slash++)
        if (text_matches_any(slash + 1, known))
            return slash + 1;
    return arena_strdup(arena, url);
}

/* CHANNEL/SUBDIR/NAME-VERSION-BUILD.conda#DIGEST */
static bool add_url(struct import *import, const struct source_file *file, const char *line,
                    struct error *err)
{
    struct arena *arena = import->arena;
    const char *url = arena_copy(arena, line, strcspn(line, "#")), *digest = line + strlen(url);
    const char *folder = path_parent(arena, url), *subdir = path_name(folder);
    char *name = arena_strdup(arena, url_decode(arena, path_name(url)));
    size_t extension = text_ends_with(name, ".conda")     ? strlen(".conda")
                       : text_ends_with(name, ".tar.bz2") ? strlen(".tar.bz2")
                                                          : 0;
    name[strlen(name) - extension] = '\0';
    for (int i = 0; i < 2 && extension; i++) {
        char *dash = strrchr(name, '-');
        if (!dash)
            return refuse_at(import, file, line, "a package's file is named NAME-VERSION-BUILD", err);
        *dash = '=';
    }
    if (!extension)
        return refuse_at(import, file, line, "this is not the URL of a .conda or .tar.bz2 package", err);
    if (text_equal(subdir, "linux-aarch64"))
        import->arch = "arm64";
    else if (!text_equal(subdir, "linux-64") && !text_equal(subdir, "noarch"))
        return refuse_at(import, file, subdir,
                         "this list is for another system than Linux on amd64 or arm64: "
                         "use the output of `conda env export` instead",
                         err);

    digest += text_starts_with(digest, "#sha256:") ? strlen("#sha256:") : *digest == '#';
    const char *pin =
        *digest ? arena_printf(arena, "[%s=%s]", strlen(digest) == 64 ? "sha256" : "md5", digest) : "";
    const char *channel = channel_of(arena, path_parent(arena, folder));
    vec_push(arena, &import->channels, channel);
    return add_spec(import, file, arena_printf(arena, "%s::%s%s", channel, name, pin), err);
}

bool import_conda_list(struct import *import, const struct source_file *file, struct error *err)
{
    struct arena *arena = import->arena;
    struct requirement_lines lines = requirements_split(arena, file->text);
    bool is_table = strstr(file->text, "# packages in environment");
    if (strstr(file->text, "# platform: linux-aarch64"))
        import->arch = "arm64";
    vec_each(line, &lines) {
        struct strv parts = strv_split(arena, line->text, is_table ? " " : "=");
        const char *spec = line->text;
        if (is_table && parts.len >= 3) /* name, version, build and perhaps a channel */
            spec = arena_printf(arena, "%s=%s=%s", parts.items[0], parts.items[1], parts.items[2]);
        if (parts.len >= 3 && (text_equal(parts.items[2], "pypi_0") || text_equal(parts.items[2], "<pip>"))) {
            vec_push(arena, &import->pip, arena_printf(arena, "%s==%s", parts.items[0], parts.items[1]));
            continue;
        }
        if (is_table && parts.len >= 3)
            add_channel(import, file, parts.len > 3 ? parts.items[3] : "defaults");
        if (strcasecmp(spec, "@EXPLICIT") != 0 &&
            !(url_has_scheme(spec) ? add_url : add_spec)(import, file, spec, err))
            return false;
    }
    return true;
}

static bool is_for_another_system(struct arena *arena, const char *spec)
{
    static const char *const names[] = {
        "vc",         "vc14_runtime", "vs20??_runtime", "ucrt",    "wincertstore", "win_inet_pton", "pywin32",
        "pywinpty",   "winpty",       "icc_rt",         "m2w64-*", "msys2-*",      "libwinpthread", "appnope",
        "python.app", nullptr};
    return text_matches_any(matchspec_name(arena, spec), names);
}

/* An export from Windows or macOS names packages and builds that Linux does not have. */
static void adapt_to_linux(struct import *import)
{
    struct arena *arena = import->arena;
    struct strv kept = {};
    vec_each(spec, &import->conda)
        if (is_for_another_system(arena, *spec))
            import_leave_out(import, "`%s` is for another system", *spec);
        else
            vec_push(arena, &kept, *spec);

    size_t builds = 0;
    for (size_t i = 0; i < kept.len && kept.len < import->conda.len; i++) {
        struct strv parts = strv_split(arena, kept.items[i], "=");
        if (parts.len == 3 && !strpbrk(kept.items[i], "<>!~,|[*")) {
            kept.items[i] = arena_printf(arena, "%s==%s", parts.items[0], parts.items[1]);
            builds++;
        }
    }
    if (builds)
        import_leave_out(import,
                         "the build strings of %zu packages are another system's; their versions are kept",
                         builds);
    import->conda = kept;
}

void import_finish_conda(struct import *import)
{
    adapt_to_linux(import);
    struct map distinct = {};
    vec_each(channel, &import->channels)
        map_put(import->arena, &distinct, *channel, *channel);
    import->channels = (struct strv){};
    map_each(channel, &distinct)
        vec_push(import->arena, &import->channels, channel->key);
    if (import->channels.len && !strv_contains(&import->channels, "conda-forge")) {
        vec_push(import->arena, &import->channels, "conda-forge");
        import_note(import, "conda-forge as the last channel, for the toolkit");
    }
}
