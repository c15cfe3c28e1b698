#include "fetch/clients.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/url.h"

#include <glob.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, nullptr})

enum {
    ANSWER_SECONDS = 3600 /* covers the settings files that `families` does not list */
};

/* "" if the program is missing or fails. */
static const char *output_of(struct arena *arena, const char *const *argv)
{
    struct strv env = {};
    strv_add(arena, &env, "LC_ALL=C");
    for (char **variable = environ; *variable; variable++)
        if (!text_matches_any(*variable, WORDS("LC_ALL=*", "COLUMNS=*")))
            vec_push(arena, &env, *variable);
    strv_add(arena, &env, "COLUMNS=1000"); /* so that no help text wraps inside a URL */
    scoped_error struct error absent = {};
    const char *output;
    return process_run(arena, &(struct process){argv, env.items}, &output, &absent) ? output : "";
}

static const char *content_of(struct arena *arena, const char *path)
{
    scoped_error struct error absent = {};
    struct bytes content;
    return file_read(arena, path, LIMIT_RECIPE_SIZE, &content, &absent) ? (const char *)content.data : "";
}

static void offer(json_t *mirrors, const char *source, const char *address)
{
    if (address && *address && !json_object_get(mirrors, source))
        json_object_set_new(mirrors, source, json_string(address));
}

/* mamba gives a URL, and conda its parts. */
static const char *channel_url(struct arena *arena, const json_t *channel)
{
    const char *scheme = json_text(channel, "scheme"), *location = json_text(channel, "location");
    const char *auth = json_text(channel, "auth"), *token = json_text(channel, "token");
    if (!scheme || !location)
        return json_string_value(channel);
    int host = (int)strcspn(location, "/");
    return arena_printf(arena, "%s://%s%s%.*s%s%s%s", scheme, auth ? auth : "", auth ? "@" : "", host,
                        location, token ? "/t/" : "", token ? token : "", location + host);
}

static void read_conda_settings(struct arena *arena, const json_t *settings, json_t *mirrors)
{
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(settings, "mirrored_channels"), name, value)
        offer(mirrors, arena_printf(arena, "conda:%s", name), json_string_value(json_array_get(value, 0)));
    json_object_foreach(json_object_get(settings, "custom_channels"), name, value) {
        const char *url = channel_url(arena, value);
        offer(mirrors, arena_printf(arena, "conda:%s", name), url ? url_append(arena, url, name) : nullptr);
    }
    const json_t *first = json_array_get(json_object_get(settings, "default_channels"), 0);
    const char *url = channel_url(arena, first), *path = json_text(first, "name");
    offer(mirrors, "conda:defaults", url && path ? url_append(arena, url, path) : url);
    offer(mirrors, "conda", channel_url(arena, json_object_get(settings, "channel_alias")));
}

static const char *ask_conda(struct arena *arena, json_t *mirrors)
{
    const char *const programs[] = {"micromamba", getenv("MAMBA_EXE"), "mamba", getenv("CONDA_EXE"), "conda"};
    for (size_t i = 0; i < ARRAY_LEN(programs); i++) {
        if (!programs[i])
            continue;
        const char *name = path_name(programs[i]);
        const char *output = text_equal(name, "conda")
                                 ? output_of(arena, WORDS(programs[i], "config", "--show", "--json"))
                                 : output_of(arena, WORDS(programs[i], "config", "list", "--all", "--json"));
        scoped_error struct error unusable = {};
        json_t *settings;
        if (json_parse(arena, text_bytes(output), name, &settings, &unusable))
            read_conda_settings(arena, settings, mirrors);
        if (json_object_size(mirrors))
            return name;
    }
    return nullptr;
}

/* Cloud images keep the address in a list that "mirror+file:" names. */
static const char *apt_address(struct arena *arena, const char *uri)
{
    const char *list = text_after(uri, "mirror+file:");
    if (!list)
        return text_matches_any(uri, WORDS("http://*", "https://*", "file:*")) ? uri : nullptr;
    struct strv lines = strv_split(arena, content_of(arena, list), "\r\n");
    vec_each(line, &lines)
        if (url_has_scheme(*line))
            return arena_copy(arena, *line, strcspn(*line, " \t"));
    return nullptr;
}

/* Other publishers also call their suites "bookworm" or "jammy". Only the distributions' own archives have
 * "-updates", "-security" or "universe". */
static const char *apt_source(const char *uri, const char *suite, const char *component, bool is_ubuntu)
{
    if (is_ubuntu && (text_equal(component, "universe") || text_ends_with(suite, "-updates")) &&
        !text_ends_with(suite, "-security"))
        return strstr(uri, "ports") ? "ubuntu-ports" : "ubuntu";
    if (is_ubuntu || !text_equal(component, "main"))
        return nullptr;
    if (text_ends_with(suite, "-security"))
        return "debian-security";
    return text_ends_with(suite, "-updates") ? "debian" : nullptr;
}

static const char *ask_apt(struct arena *arena, json_t *mirrors)
{
    /* With no lists to load, apt answers twenty times as fast. */
    const char *output =
        output_of(arena, WORDS("apt-get", "indextargets", "--no-release-info", "-o",
                               "Dir::State::lists=/nonexistent", "-o", "Dir::State::status=/dev/null", "-o",
                               "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache=", "--format",
                               "$(REPO_URI) $(RELEASE) $(COMPONENT)", "Identifier: Packages"));
    bool is_ubuntu = strstr(content_of(arena, "/etc/os-release"), "UBUNTU_CODENAME=");
    const char *first = nullptr;
    struct strv lines = strv_split(arena, output, "\n");
    vec_each(line, &lines) {
        struct strv words = strv_split(arena, *line, " ");
        if (words.len != 3)
            continue;
        const char *address = apt_address(arena, words.items[0]);
        const char *source = apt_source(words.items[0], words.items[1], words.items[2], is_ubuntu);
        if (source)
            offer(mirrors, source, address);
        else if (!first && text_equal(words.items[2], "main"))
            first = address;
    }
    if (first && text_matches_any(first, WORDS("*/debian", "*/debian/")) && !is_ubuntu)
        offer(mirrors, "debian", first);
    return "apt";
}

/* The value in `key = "value"` or `key='value'`. */
static const char *quoted_value(struct arena *arena, const char *line)
{
    const char *quote = line + strcspn(line, "'\"");
    return *quote ? arena_copy(arena, quote + 1, (size_t)(strchrnul(quote + 1, *quote) - quote - 1))
                  : nullptr;
}

/* uv cannot print its settings, so this reads `index-url`, or the `url` of the table with `default = true`.
 */
static const char *read_uv_settings(struct arena *arena, const char *path)
{
    const char *url = nullptr;
    bool is_default = false;
    struct strv lines = strv_split(arena, content_of(arena, path), "\r\n");
    vec_each(raw, &lines) {
        const char *line = text_trim(arena, *raw);
        if (text_starts_with(line, "index-url"))
            return quoted_value(arena, line);
        if (*line == '[' || text_starts_with(line, "url"))
            url = quoted_value(arena, line);
        is_default = (is_default && *line != '[') || text_matches_any(line, WORDS("default*=*true*"));
        if (url && is_default)
            return url;
    }
    return nullptr;
}

/* The first URL in what a help text says of `option`. */
static const char *default_in_help(struct arena *arena, const char *help, const char *option)
{
    const char *about = strstr(help, option), *url = about ? strstr(about, "https://") : nullptr;
    return url ? arena_copy(arena, url, strcspn(url, ")> \n")) : nullptr;
}

static const char *ask_pip_program(struct arena *arena, const char *pip)
{
    const char *settings = output_of(arena, WORDS(pip, "config", "list"));
    static const char *const keys[] = {"install.index-url=", "global.index-url="};
    for (size_t i = 0; i < ARRAY_LEN(keys); i++)
        if (strstr(settings, keys[i]))
            return quoted_value(arena, strstr(settings, keys[i]));
    return default_in_help(arena, output_of(arena, WORDS(pip, "download", "--help")), "--index-url");
}

static bool offer_index(json_t *mirrors, const char *address)
{
    offer(mirrors, "pypi", address);
    return json_object_size(mirrors);
}

static const char *ask_pip(struct arena *arena, json_t *mirrors)
{
    static const char *const variables[] = {"UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"};
    for (size_t i = 0; i < ARRAY_LEN(variables); i++)
        if (offer_index(mirrors, getenv(variables[i])))
            return variables[i];
    const char *files[] = {getenv("UV_CONFIG_FILE"), file_in_home(arena, HOME_CONFIG, "uv/uv.toml"),
                           "/etc/uv/uv.toml"};
    for (size_t i = 0; i < ARRAY_LEN(files); i++)
        if (files[i] && offer_index(mirrors, read_uv_settings(arena, files[i])))
            return files[i];
    if (offer_index(mirrors, ask_pip_program(arena, "pip")) ||
        offer_index(mirrors, ask_pip_program(arena, "pip3")))
        return "pip";
    offer_index(mirrors, default_in_help(arena, output_of(arena, WORDS("uv", "help", "pip", "compile")),
                                         "--default-index <"));
    return "uv";
}

static const struct family {
    const char *(*ask)(struct arena *arena, json_t *mirrors); /* returns who answered */
    const char *const *variables, *const *files;              /* patterns for what the answer depends on */
} families[] = {
    [CLIENT_CONDA] =
        {ask_conda, WORDS("CONDA*", "MAMBA*"),
         WORDS("~/{,.conda/,.mamba/,.config/conda/,.config/mamba/}{.condarc,condarc,.mambarc,condarc.d/*}",
               "/etc/conda/{.condarc,condarc,.mambarc,condarc.d/*}")},
    [CLIENT_APT] = {ask_apt, WORDS("APT_CONFIG=*"),
                    WORDS("/etc/apt/{sources.list,sources.list.d/*,mirrors/*}")},
    [CLIENT_PIP] = {ask_pip, WORDS("PIP_*", "UV_*", "VIRTUAL_ENV=*"),
                    WORDS("{~/.config/pip,~/.pip,/etc,/etc/xdg/pip}/pip.conf",
                          "{~/.config,/etc}/uv/uv.toml")},
};

const char *clients_settings(struct arena *arena, enum client_family family)
{
    scoped_buf struct buf text = {};
    for (char **variable = environ; *variable; variable++) {
        if (text_matches_any(*variable, families[family].variables) ||
            text_matches_any(*variable, WORDS("PATH=*", "HOME=*", "XDG_CONFIG_HOME=*")))
            buf_printf(&text, "%s\n", *variable);
        if (text_matches_any(*variable, WORDS("CONDARC=*", "MAMBARC=*", "PIP_CONFIG_FILE=*",
                                              "UV_CONFIG_FILE=*", "APT_CONFIG=*")))
            buf_printf(&text, "%s\n", content_of(arena, strchr(*variable, '=') + 1));
    }
    for (const char *const *pattern = families[family].files; *pattern; pattern++) {
        glob_t found = {};
        glob(*pattern, GLOB_BRACE | GLOB_TILDE, nullptr, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            buf_printf(&text, "%s\n", content_of(arena, found.gl_pathv[i]));
        globfree(&found);
    }
    return buf_to_text(&text, arena);
}

const json_t *clients_ask(struct context *ctx, enum client_family family)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error only_a_cache = {};
    struct sha256 key = sha256_of(
        text_bytes(arena_printf(arena, "%d %jd %s", family, (intmax_t)time(nullptr) / ANSWER_SECONDS,
                                clients_settings(arena, family))));
    struct bytes known;
    json_t *answer;
    if (cache_get(ctx->cache, "mirrors", &key, &known) &&
        json_parse(ctx->arena, known, "mirrors", &answer, &only_a_cache))
        return answer;

    json_t *mirrors = json_object();
    const char *client = families[family].ask(arena, mirrors);
    answer = json_keep(ctx->arena, json_pack("{s:s?, s:o}", "from", client, "mirrors", mirrors));
    const char *text = json_compact(arena, answer);
    if (json_object_size(mirrors) &&
        text_equal(url_scrub(arena, text), text)) /* credentials are never stored */
        cache_put(ctx->cache, "mirrors", &key, text_bytes(text), &only_a_cache);
    return answer;
}
