#include "resolve/pip/uv.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/url.h"
#include "fetch/http.h"
#include "format/requirements.h"
#include "recipe/version.h"
#include "resolve/pip/pylock.h"

#include <string.h>
#include <unistd.h>

struct run {
    const struct uv *uv;
    struct arena *arena;
    const char *folder;
    const char *pypi; /* its address; null if the recipe does not use it */
    struct strv argv;
};

static bool write_text(const struct run *run, const char *name, const char *text, struct error *err)
{
    return file_write(path_join(run->arena, run->folder, name), text_bytes(text), 0700, err);
}

/* What uv's own probe would report of the image's Python. */
static const char *describe_python(const struct run *run)
{
    const struct uv *uv = run->uv;
    const char *version = uv->python->version, *self = path_join(run->arena, run->folder, "python");
    const char *machine = text_equal(uv->requirements->recipe->arch, "arm64") ? "aarch64" : "x86_64";
    json_auto_t *scheme = json_pack("{ss ss ss ss ss}", "platlib", "lib", "purelib", "lib", "include",
                                    "include", "scripts", "bin", "data", "");
    json_t *markers = json_pack(
        "{ss ss ss ss ss ss ss ss ss ss ss}", "implementation_name", "cpython", "implementation_version",
        version, "os_name", "posix", "platform_machine", machine, "platform_python_implementation", "CPython",
        "platform_release", "", "platform_system", "Linux", "platform_version", "", "python_full_version",
        version, "python_version", version_truncate(run->arena, version, 2), "sys_platform", "linux");
    json_t *platform =
        json_pack("{s{ss si si} ss}", "os", "name", "manylinux", "major", version_field(uv->glibc, 0),
                  "minor", version_field(uv->glibc, 1), "arch", machine);
    json_auto_t *description = json_pack(
        "{ss so so sO sO ss ss ss ss ss ss s[] s[] s[] sb sb sb sb ss}", "result", "success", "markers",
        markers, "platform", platform, "scheme", scheme, "virtualenv", scheme, "sys_prefix", run->folder,
        "sys_base_prefix", run->folder, "sys_base_exec_prefix", run->folder, "stdlib", run->folder,
        "sys_executable", self, "sys_base_executable", self, "sys_path", "site_packages",
        "extension_suffixes", "standalone", false, "manylinux_compatible", true, "gil_disabled",
        text_ends_with(uv->python->build, "t"), "debug_enabled", false, "pointer_size", "64");
    return arena_printf(run->arena, "%s\n", json_compact(run->arena, description));
}

/* JSON's lists of strings are also TOML's. */
static const char *toml_list(struct arena *arena, const struct strv *items)
{
    json_auto_t *list = json_from_strv(items);
    return json_compact(arena, list);
}

static const char *toml_string(struct arena *arena, const char *text)
{
    const char *list = toml_list(arena, &(struct strv){&text, 1});
    return arena_copy(arena, list + 1, strlen(list) - 2);
}

static void add_indexes(const struct run *run, struct buf *settings)
{
    struct arena *arena = run->arena;
    const struct pip_requirements *requirements = run->uv->requirements;
    struct strv links = {};
    vec_each(place, &requirements->find_links)
        strv_add(arena, &links, pip_url(arena, requirements->recipe, *place));
    buf_printf(settings, "find-links = %s\nno-index = %s\n", toml_list(arena, &links),
               requirements->no_index ? "true" : "false");
    /* Few other indexes say when a file was uploaded, and uv would take all of theirs for too new. */
    vec_each(place, &requirements->extra_indexes)
        buf_printf(settings, "[[index]]\nurl = %s\nexclude-newer = false\n",
                   toml_string(arena, pip_url(arena, requirements->recipe, *place)));
    const char *main = requirements->index ? requirements->index : run->pypi;
    if (main)
        buf_printf(settings, "[[index]]\nurl = %s\ndefault = true\n",
                   toml_string(arena, pip_url(arena, requirements->recipe, main)));
}

static bool write_inputs(const struct run *run, const struct uv_query *query, struct error *err)
{
    struct arena *arena = run->arena;
    scoped_buf struct buf settings = {};
    add_indexes(run, &settings);
    struct strv constraints = {};
    strv_add_array(arena, &constraints, query->constraints.items);
    vec_each(fact, &query->facts) {
        buf_printf(
            &settings,
            "[[dependency-metadata]]\nname = \"%s\"\nversion = %s\nrequires-dist = %s\nprovides-extra = %s\n",
            fact->name, toml_string(arena, fact->version), toml_list(arena, &fact->requires),
            toml_list(arena, &fact->extras));
        const char *folder = arena_printf(arena, "%s/fixed/%s", run->folder, fact->name);
        if (fact->is_fixed && !folder_make(folder, err))
            return false;
        if (fact->is_fixed)
            strv_add(arena, &constraints,
                     arena_printf(arena, "%s @ file://%s", fact->name, url_encode(arena, folder, "/")));
    }
    return write_text(run, "python", (const char *)embedded_file("python/interpreter.sh").data, err) &&
           write_text(run, "python.json", describe_python(run), err) &&
           write_text(run, "uv.toml", settings.data, err) &&
           write_text(run, "pip", strv_join(arena, &query->specs, "\n"), err) &&
           write_text(run, "constraints", strv_join(arena, &constraints, "\n"), err) &&
           write_text(run, "chosen.txt", strv_join(arena, &query->preferences, "\n"), err);
}

static void build_command(struct run *run, const struct uv_query *query)
{
    const struct uv *uv = run->uv;
    const char *as_of = uv->requirements->recipe->as_of;
    const char *cache = cache_path(uv->ctx->cache, "downloads/uv", sha256_of(text_bytes("uv")).hex);
    cache_touch(cache); /* it is one entry to `cache prune` */
    strv_add(run->arena, &run->argv, uv->program, "pip", "compile", "pip", "--constraints=constraints",
             "--config-file=uv.toml", "--python=./python", "--no-python-downloads", "--no-build-isolation",
             "--index-strategy=unsafe-first-match", "--system-certs", "--no-header", "--no-progress",
             "--color=never", "--cache-dir", cache);
    if (uv->ctx->offline)
        strv_add(run->arena, &run->argv, "--offline");
    if (as_of)
        strv_add(run->arena, &run->argv, arena_printf(run->arena, "--exclude-newer=%sT23:59:59.999Z", as_of));
    strv_add_array(run->arena, &run->argv, query->options.items);
}

/* uv reaches the network as cudabox does, and has none of the user's other settings. It runs in another
 * folder. */
static struct strv environment(struct arena *arena)
{
    static const char *const passed_on[] = {"*_proxy=*", "*_PROXY=*", "HOME=*", "UV_HTTP_*", nullptr};
    const char *const paths[][2] = {
        {"SSL_CERT_FILE", http_authorities()},
        {"SSL_CERT_DIR", getenv("SSL_CERT_DIR")},
        {"SSL_CLIENT_CERT", getenv("SSL_CLIENT_CERT")},
        {"NETRC", getenv("NETRC")},
    };
    struct strv env = {};
    strv_add(arena, &env, "UV_NO_WRAP=1");
    for (char **variable = environ; *variable; variable++)
        if (text_matches_any(*variable, passed_on))
            strv_add(arena, &env, *variable);
    for (size_t i = 0; i < ARRAY_LEN(paths); i++)
        if (paths[i][1] && *paths[i][1])
            strv_add(arena, &env,
                     arena_printf(arena, "%s=%s", paths[i][0], file_absolute(arena, paths[i][1])));
    if (!getenv("UV_HTTP_TIMEOUT"))
        strv_add(arena, &env, arena_printf(arena, "UV_HTTP_TIMEOUT=%.0f", http_patience()));
    return env;
}

static bool run_uv(const struct run *run, const char *const *more, struct process_result *out,
                   struct error *err)
{
    struct strv argv = {}, env = environment(run->arena);
    strv_add_array(run->arena, &argv, run->argv.items);
    strv_add_array(run->arena, &argv, more);
    return process_capture(run->arena, &(struct process){argv.items, env.items, run->folder},
                           (struct bytes){}, out, err);
}

/* The text between `start` and the next backtick, or null. */
static const char *quoted_after(struct arena *arena, const char *text, const char *start)
{
    text = strstr(text, start);
    return text ? arena_copy(arena, text + strlen(start), strcspn(text + strlen(start), "`")) : nullptr;
}

static bool read_failure(const struct run *run, const char *errors, struct uv_answer *out, struct error *err)
{
    struct arena *arena = run->uv->ctx->arena;
    const char *unbuilt = quoted_after(arena, errors, "Failed to build `");
    if (unbuilt && strstr(unbuilt, "==") && requirement_name(arena, unbuilt)) {
        out->unreadable = (struct uv_fact){requirement_name(arena, unbuilt), strstr(unbuilt, "==") + 2};
        return true;
    }
    errors = text_trim(arena, url_scrub(arena, errors));
    const char *conflict = strstr(errors, "No solution found"),
               *cause = conflict ? strstr(conflict, "cause: ") : nullptr;
    if (cause && !strstr(errors, "network was disabled"))
        return error_set(err, ERROR_RECIPE, UV_CONFLICT ":\n  %s", cause + strlen("cause: "));
    const char *message = strstr(errors, "error: ");
    message = message ? message + strlen("error: ") : errors;
    if (text_matches_any(message,
                         (const char *[]){"Couldn't parse*", "Requirements contain conflicting*", nullptr}))
        return error_set(err, ERROR_RECIPE, "%s", message);
    return error_set(err, ERROR_NETWORK, "uv failed: %s", message);
}

static struct strv find_lacking_extras(struct arena *arena, const char *errors)
{
    struct strv names = {}, lines = strv_split(arena, errors, "\n");
    vec_each(line, &lines)
        if (text_matches_any(*line,
                             (const char *[]){"*The package `*` does not have an extra named*", nullptr}))
            strv_add_unique(arena, &names,
                            requirement_name(arena, quoted_after(arena, *line, "The package `")));
    return names;
}

/* Only the requirements format says who needs a package and which index has it, and only pylock.toml names
 * its files. The second run repeats the first from the cache, unless it must hash a file. */
static bool ask(struct run *run, struct uv_answer *out, struct error *err)
{
    const struct uv *uv = run->uv;
    const char *const for_graph[] = {"--output-file=chosen.txt", "--annotation-style=line",
                                     "--emit-index-annotation", nullptr};
    const char *const for_files[] = {"--offline", "--constraints=chosen.txt", "--format=pylock.toml",
                                     nullptr};
    struct process_result graph, files;
    if (!run_uv(run, for_graph, &graph, err))
        return false;
    if (graph.status != 0)
        return read_failure(run, graph.errors, out, err);
    out->lacking_extras = find_lacking_extras(uv->ctx->arena, graph.errors);
    if (!run_uv(run, for_files + uv->ctx->offline, &files, err) ||
        (files.status != 0 && !run_uv(run, for_files + 1, &files, err)))
        return false;
    if (files.status != 0)
        return read_failure(run, files.errors, out, err);
    struct pylock pylock = {uv->requirements, run->pypi, (const char *)files.output.data,
                            (const char *)graph.output.data};
    return pylock_read(uv->ctx->arena, &pylock, &out->packages, err);
}

bool uv_resolve(const struct uv *uv, const struct uv_query *query, struct uv_answer *out, struct error *err)
{
    *out = (struct uv_answer){};
    if (!query->specs.len)
        return true;
    scoped_arena struct arena *arena = arena_new();
    struct run run = {uv, arena};
    struct mirror pypi = {};
    if (!uv->requirements->index && !uv->requirements->no_index &&
        !mirror_find(fetch_mirrors(uv->fetcher), "pypi", &pypi, err))
        return false;
    run.pypi = pypi.address;
    build_command(&run, query);
    if (!cache_scratch(uv->ctx->cache, arena, &run.folder, err) || !write_inputs(&run, query, err) ||
        !ask(&run, out, err))
        return false;
    vec_each(package, &out->packages) {
        if (package->source)
            continue;
        package->version = nullptr;
        vec_each(fact, &query->facts)
            if (fact->is_fixed && text_equal(fact->name, package->name))
                package->version = fact->version;
        if (!package->version)
            return error_set(err, ERROR_RECIPE, "a wheel asks for `%s` from a local folder", package->name);
    }
    return true;
}
