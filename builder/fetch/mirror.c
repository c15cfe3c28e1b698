#include "fetch/mirror.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/url.h"
#include "fetch/clients.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const struct known_source {
    const char *name;
    enum client_family family; /* CLIENT_FAMILIES for none */
    const char *address;       /* run or endorsed by the source's maintainers */
} known_sources[] = {
    {"conda:conda-forge", CLIENT_CONDA, "https://prefix.dev/conda-forge"},
    {"debian", CLIENT_APT, "https://ftp.debian.org/debian"},
    {"debian-security", CLIENT_APT, "https://security.debian.org/debian-security"},
    {"debian-snapshot", CLIENT_FAMILIES, "https://snapshot.debian.org/archive"},
    {"ubuntu", CLIENT_APT, "https://archive.ubuntu.com/ubuntu"},
    {"ubuntu-ports", CLIENT_APT, "https://ports.ubuntu.com/ubuntu-ports"},
    {"ubuntu-snapshot", CLIENT_FAMILIES, "https://snapshot.ubuntu.com"},
    {"pypi", CLIENT_PIP, "https://pypi.python.org/simple"},
    {"nvidia-redist", CLIENT_FAMILIES, "https://developer.download.nvidia.com/compute"},
    {"nvidia-legacy", CLIENT_FAMILIES, "https://developer.nvidia.com/compute"}, /* runfiles before 10.1 */
};

struct mirrors {
    struct context *ctx;
    struct arena *arena;
    const char *folder;
    pthread_mutex_t mutex;
    struct strv lent; /* URLs with their credentials */
    const json_t *config, *clients[CLIENT_FAMILIES];
    const char *config_path; /* Null until it has been looked for */
};

static void lend(struct mirrors *mirrors, const char *text)
{
    struct strv words = strv_split(mirrors->arena, text, " \t\r\n\"");
    vec_each(word, &words) {
        const char *url = strstr(*word, "https://") ?: strstr(*word, "http://");
        if (url && !text_equal(url, url_scrub(mirrors->arena, url)))
            vec_push(mirrors->arena, &mirrors->lent,
                     url_fill_in(mirrors->arena, arena_copy(mirrors->arena, url, strcspn(url, "'"))));
    }
}

void mirrors_lend(struct mirrors *mirrors, const char *text)
{
    pthread_mutex_lock(&mirrors->mutex);
    lend(mirrors, text);
    pthread_mutex_unlock(&mirrors->mutex);
}

struct mirrors *mirrors_open(struct context *ctx, const struct recipe *recipe)
{
    struct mirrors *mirrors = arena_make(ctx->arena, struct mirrors);
    *mirrors = (struct mirrors){ctx, ctx->arena, recipe ? recipe->folder : file_absolute(ctx->arena, ".")};
    pthread_mutex_init(&mirrors->mutex, nullptr);
    if (recipe) {
        mirrors_lend(mirrors, strv_join(ctx->arena, &recipe->channels, " "));
        mirrors_lend(mirrors, strv_join(ctx->arena, &recipe->conda, " "));
        mirrors_lend(mirrors, strv_join(ctx->arena, &recipe->pip, " "));
        mirrors_lend(mirrors, recipe->toolkit_file ?: "");
        mirrors_lend(mirrors, recipe->cudnn_file ?: "");
    }
    return mirrors;
}

static const struct known_source *find_known(const char *source)
{
    for (size_t i = 0; i < ARRAY_LEN(known_sources); i++)
        if (text_equal(known_sources[i].name, source))
            return &known_sources[i];
    return nullptr;
}

/* The URL or path that a source stands for, or null if it is a name. */
static const char *place_of(const char *source)
{
    static const char *const places[] = {"*://*", "file:*", "/*", ".", "..", "./*", "../*", "~/*", nullptr};
    const char *channel = text_after(source, "conda:");
    if (channel)
        return text_matches_any(channel, places) ? channel : nullptr;
    return find_known(source) || text_starts_with(source, "registry:") ? nullptr : text_after(source, "pypi:") ?: source;
}

static size_t depth_of(const char *url)
{
    size_t slashes = 0;
    for (; *url; url++)
        slashes += *url == '/';
    return slashes;
}

/* `url` with the credentials of a lent URL that is the same, above it or below it. */
static const char *with_credentials(const struct mirrors *mirrors, const char *url)
{
    struct arena *arena = mirrors->arena;
    vec_each(lent, &mirrors->lent) {
        char *raw = arena_copy(arena, *lent, strcspn(*lent, "#")), *query = strchrnul(raw, '?');
        if (text_equal(url_scrub(arena, raw), url))
            return raw;
        const char *parameters = arena_strdup(arena, query);
        *query = '\0';
        for (char *slash; depth_of(raw) >= 2; *slash = '\0') {
            const char *clean = url_scrub(arena, raw);
            if (path_is_within(url, clean) && (!strchr(url, '?') || !*parameters))
                return arena_printf(arena, "%s%s%s", raw, url + strlen(clean), parameters);
            slash = strrchr(raw, '/');
            if (slash[1] && !text_starts_with(clean, url)) /* go up only towards `url` */
                break;
        }
    }
    return url;
}

static void settle(const struct mirrors *mirrors, const char *address, const char *folder, const char *origin,
                   struct mirror *out)
{
    struct arena *arena = mirrors->arena;
    const char *path = url_to_path(arena, address) ?: url_has_scheme(address) ? nullptr : address;
    if (path && text_starts_with(path, "~/") && getenv("HOME"))
        path = path_join(arena, getenv("HOME"), path + 2);
    out->is_local = path;
    out->address = path ? path_join(arena, folder, path) : address;
    out->shown = url_scrub(arena, out->address);
    out->origin = origin;
}

/* CUDABOX_MIRROR_CONDA_FORGE for "conda:conda-forge", CUDABOX_MIRROR_CONDA_BIOCONDA for "conda:bioconda". */
static const char *variable_for(struct arena *arena, const char *source)
{
    char *name = arena_printf(arena, "CUDABOX_MIRROR_%s",
                              text_starts_with(source, "conda:conda-") ? strchr(source, ':') + 1 : source);
    for (char *at = name; *at; at++)
        *at = (char)(isalnum((unsigned char)*at) ? toupper((unsigned char)*at) : '_');
    return name;
}

/* Looks in `table`, or in the environment if that is null. "conda:nvidia/label/x" is also found under
 * "conda:nvidia" and "conda". */
static bool look_up(const struct mirrors *mirrors, const json_t *table, const char *origin,
                    struct mirror *out)
{
    struct arena *arena = mirrors->arena;
    const char *source = out->source;
    for (size_t len = strlen(source); len; len--) {
        if (source[len] && !strchr(":/", source[len]))
            continue;
        const char *key = arena_copy(arena, source, len), *variable = variable_for(arena, key);
        const char *address = table ? json_text(table, key) : getenv(variable),
                   *rest = source + len + !!source[len];
        if (!address || !*address)
            continue;
        const char *folder =
            table == mirrors->config && table ? path_parent(arena, origin) : file_absolute(arena, ".");
        settle(mirrors, address, folder, table ? origin : variable, out);
        if (*rest)
            settle(mirrors,
                   out->is_local ? path_join(arena, out->address, rest) : url_append(arena, address, rest),
                   folder, out->origin, out);
        return true;
    }
    return false;
}

static bool check_config(const json_t *config, const char *path, struct error *err)
{
    const char *key;
    json_t *value;
    json_t *table = json_object_get(config, "mirrors");
    if (!json_is_object(config) || json_object_size(config) != (json_is_object(table) ? 1 : 0))
        return error_set(err, ERROR_USAGE, "`%s` should hold {\"mirrors\": {SOURCE: ADDRESS, ...}}", path);
    json_object_foreach(table, key, value)
        if (!json_is_string(value) ||
            !(find_known(key) || text_equal(key, "conda") ||
              text_matches_any(key, (const char *[]){"conda:*", "registry:*", nullptr}))) {
            error_set(err, ERROR_USAGE, "`%s`: `%s` is not a source with an address", path, key);
            return error_hint(
                err, "write, for example, \"conda:conda-forge\": \"https://mirror.example/conda-forge\"");
        }
    return true;
}

static bool load_config(struct mirrors *mirrors, struct error *err)
{
    if (mirrors->config_path)
        return true;
    const char *path = file_in_home(mirrors->arena, HOME_CONFIG, "cudabox/config.json");
    if (!path || !file_exists(path))
        path = "/etc/cudabox/config.json";
    json_t *config = nullptr;
    if (file_exists(path) &&
        !(json_read_file(mirrors->arena, path, &config, err) && check_config(config, path, err)))
        return false;
    mirrors->config = json_object_get(config, "mirrors");
    mirrors->config_path = path;
    return true;
}

[[gnu::nonnull]] static bool find_chosen(struct mirrors *mirrors, const char *source, struct mirror *out,
                                         struct error *err)
{
    *out = (struct mirror){source};
    const char *place = place_of(source);
    if (place) {
        settle(mirrors, with_credentials(mirrors, place), mirrors->folder, "the recipe", out);
        return true;
    }
    if (look_up(mirrors, nullptr, nullptr, out))
        return true;
    if (!load_config(mirrors, err))
        return false;
    if (mirrors->config)
        look_up(mirrors, mirrors->config, mirrors->config_path, out);
    return true;
}

static bool ask_client(struct mirrors *mirrors, enum client_family family, struct mirror *out)
{
    if (!mirrors->clients[family])
        mirrors->clients[family] = clients_ask(mirrors->ctx, family);
    const json_t *answer = mirrors->clients[family];
    if (!look_up(mirrors, json_object_get(answer, "mirrors"), json_text(answer, "from"), out))
        return false;
    if (strstr(out->address, "****")) { /* mamba prints stars for the credentials that its settings hold */
        lend(mirrors, clients_settings(mirrors->arena, family));
        out->address = with_credentials(mirrors, out->shown);
    }
    return true;
}

static bool find_by_default(struct mirrors *mirrors, const char *source, struct mirror *out,
                            struct error *err)
{
    const struct known_source *known = find_known(source);
    enum client_family family = known ? known->family : CLIENT_CONDA;
    if (family != CLIENT_FAMILIES && ask_client(mirrors, family, out))
        return true;
    if (!known) {
        error_set(err, ERROR_HOST, "there is no address for `%s`, and no conda, mamba or micromamba to ask",
                  source);
        return error_hint(err,
                          "set %s to the channel's URL, or CUDABOX_MIRROR_CONDA to where all channels are",
                          variable_for(mirrors->arena, source));
    }
    settle(mirrors, known->address, "", "built-in", out);
    return true;
}

struct snapshot_place mirror_snapshot(struct arena *arena, const char *source, const char *time)
{
    /* Ubuntu's service keeps the ports in its main archive. */
    if (text_starts_with(source, "ubuntu"))
        return (struct snapshot_place){"ubuntu-snapshot", path_join(arena, "ubuntu", time)};
    return (struct snapshot_place){"debian-snapshot", path_join(arena, source, time)};
}

const char *mirror_public(const char *source)
{
    const struct known_source *known = find_known(source);
    return known ? known->address : nullptr;
}

bool mirror_find_chosen(struct mirrors *mirrors, const char *source, struct mirror *out, struct error *err)
{
    pthread_mutex_lock(&mirrors->mutex);
    bool done = find_chosen(mirrors, source, out, err);
    pthread_mutex_unlock(&mirrors->mutex);
    return done;
}

bool mirror_find(struct mirrors *mirrors, const char *source, struct mirror *out, struct error *err)
{
    pthread_mutex_lock(&mirrors->mutex);
    bool done = find_chosen(mirrors, source, out, err) &&
                (out->address || find_by_default(mirrors, source, out, err));
    pthread_mutex_unlock(&mirrors->mutex);
    return done;
}

json_t *mirrors_report(struct mirrors *mirrors, const struct strv *sources)
{
    struct strv usual = {};
    for (size_t i = 0; i < ARRAY_LEN(known_sources); i++)
        vec_push(mirrors->arena, &usual, known_sources[i].name);
    json_t *report = json_keep(mirrors->arena, json_array());
    vec_each(source, sources ? sources : &usual) {
        scoped_error struct error unknown = {};
        struct mirror mirror;
        if (mirror_find(mirrors, *source, &mirror, &unknown))
            json_array_append_new(report, json_pack("{s:s, s:s, s:s}", "source", *source, "address",
                                                    mirror.shown, "from", mirror.origin));
    }
    return report;
}
