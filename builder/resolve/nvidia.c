#include "resolve/nvidia.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/text.h"
#include "base/url.h"
#include "format/nvidia_archive.h"
#include "recipe/parts.h"
#include "resolve/conda.h"
#include "resolve/nvidia_manifest.h"

#include <string.h>

#define OLDEST_MANIFEST "11.4.2" /* earlier ones lack the runtime */
#define TOOLKIT_PACKAGE "cuda-toolkit"

enum {
    LAST_UPDATE = 4 /* no toolkit has had more, so a release that is newer than the tables is found too */
};

struct search {
    struct arena *arena;
    const char *library, *version;
};

/* Ends the reading at the first match, with no error. */
static bool look_for_library(void *state, const struct tar_entry *entry, struct reader *data,
                             struct error *err)
{
    (void)data, (void)err;
    struct search *search = state;
    search->version = arena_strdup(search->arena, nvidia_library_version(entry, search->library));
    return !search->version;
}

static bool version_inside(struct context *ctx, struct fetcher *fetcher, const char *place,
                           const char *library, size_t fields, const char **out, struct error *err)
{
    struct download download = {url_scrub(ctx->arena, place), ""};
    scoped_fd int fd = -1;
    if (!fetch_unpinned(fetcher, &download, err) || !file_open(download.file, &fd, err))
        return false;
    scoped_reader struct reader *file = reader_from_file(fd, 0, TO_THE_END);
    struct search search = {ctx->arena, library};
    if (!nvidia_archive_read(file, look_for_library, &search, err) && !search.version)
        return error_context(err, "reading `%s`", download.source);
    *out = version_truncate(ctx->arena, search.version ?: "", fields);
    return version_is_valid(*out) ||
           error_set(err, ERROR_RECIPE, "`%s` has no %s for Linux", download.source, library);
}

static bool is_manifest(const char *place)
{
    return text_ends_with(place, ".json");
}

bool nvidia_identify(struct context *ctx, struct fetcher *fetcher, const struct recipe *recipe,
                     struct recipe *out, struct error *err)
{
    *out = *recipe;
    struct manifest manifest;
    if (recipe->toolkit_file && !recipe->toolkit) {
        if (!is_manifest(recipe->toolkit_file)) {
            if (!version_inside(ctx, fetcher, recipe->toolkit_file, "libcudart", 2, &out->toolkit, err))
                return false;
        } else if (manifest_open(ctx, fetcher, recipe->toolkit_file, 0, &manifest, err)) {
            out->toolkit = version_truncate(ctx->arena, manifest.label, 2);
        } else {
            return false;
        }
    }
    return !recipe->cudnn_file || *recipe->cudnn ||
           version_inside(ctx, fetcher, recipe->cudnn_file, "libcudnn", 3, &out->cudnn, err);
}

/* Newest first. One that the recipe spells out is tried even if the table lacks it. */
static struct strv cudnn_labels(struct arena *arena, const struct target_choice *choice)
{
    struct strv known = json_strings(arena, embedded_json(arena, "nvidia.json"), "cudnn_manifests"),
                labels = {};
    const char *prefix = choice->cudnn_prefix;
    for (size_t i = known.len; i--;)
        if (version_has_prefix(known.items[i], prefix) &&
            version_is_within(known.items[i], choice->cudnn_from, choice->cudnn_below))
            strv_add(arena, &labels, known.items[i]);
    if (version_compare(prefix, known.items[0]) >= 0 && version_fields(prefix) > 1)
        strv_add_unique(arena, &labels,
                        version_fields(prefix) > 2 ? prefix : arena_printf(arena, "%s.0", prefix));
    return labels;
}

struct supply supply_divide(struct arena *arena, const struct recipe *recipe,
                            const struct target_choice *choice)
{
    const struct target *target = &choice->target;
    bool has_toolkit = recipe->toolkit_file || text_equal(recipe->toolkit_from, "nvidia");
    bool has_cudnn = recipe->cudnn_file || (has_toolkit && recipe->cudnn && cudnn_labels(arena, choice).len);
    struct strv wanted = strv_split(arena, "cudart", " ");
    strv_add_array(arena, &wanted, target->components.items);
    if (has_cudnn && version_field(target->toolkit, 0) >= 11) { /* cuDNN loads these */
        strv_add_unique(arena, &wanted, "cublas");
        strv_add_unique(arena, &wanted, "nvrtc");
    }

    struct supply supply = {};
    vec_each(name, &wanted) {
        bool is_nvidias = has_toolkit ? part_load(arena, *name).archives.len > 0
                                      : !conda_has_component(arena, target->toolkit, *name) &&
                                            !text_equal(recipe->toolkit_from, "conda-forge");
        strv_add(arena, is_nvidias ? &supply.nvidia : &supply.conda, *name);
    }
    if (recipe->cudnn)
        strv_add(arena, has_cudnn ? &supply.nvidia : &supply.conda, "cudnn");
    return supply;
}

static void add_package(struct arena *arena, struct package package, struct strv parts, struct packages *out)
{
    const char *licence = text_equal(package.name, "cudnn") ? "LicenseRef-cuDNN-Software-License-Agreement"
                                                            : "LicenseRef-NVIDIA-End-User-License-Agreement";
    strv_sort(&parts);
    json_object_set_new(package.details, "parts", json_from_strv(&parts));
    json_object_set_new(package.details, "license", json_string(licence));
    vec_push(arena, out, package);
}

/* One file that holds every part. Unlike a manifest it has no list, so it is checked when it is converted. */
static struct package whole_package(struct arena *arena, const char *name, const char *version,
                                    const struct strv *expected)
{
    return (struct package){
        PACKAGE_NVIDIA,
        .name = name,
        .version = version,
        .build = "",
        .path = "",
        .details = json_keep(arena, json_pack("{so}", "expected", json_from_strv(expected)))};
}

/* What a URL held stays pinned. A local file is the user's own, and is pinned as it now is. */
static bool pin_file(const struct nvidia_query *query, const char *place, struct package *package,
                     struct error *err)
{
    struct download download = {url_scrub(query->ctx->arena, place), ""};
    const struct package *pin =
        lock_find(&(struct lock){.packages = *query->pins}, PACKAGE_NVIDIA, package->name);
    if (pin && url_has_scheme(place) && text_equal(pin->source, download.source)) {
        download.sha256 = pin->sha256;
        download.size = pin->size;
    } else if (!fetch_unpinned(query->fetcher, &download, err)) {
        return false;
    }
    package->source = download.source;
    package->sha256 = download.sha256;
    package->size = download.size;
    return true;
}

static bool pin_runfile(const struct nvidia_query *query, const json_t *row, struct package *package,
                        struct error *err)
{
    const char *arch = query->choice->target.arch, *path = json_text(row, "path");
    if (text_equal(arch, "arm64"))
        path = arena_printf(query->ctx->arena, "%.*s_sbsa.run", (int)(strlen(path) - strlen(".run")), path);
    package->source = json_text(row, "source") ?: "nvidia-redist";
    package->path = path;
    package->version = json_text(row, "version");
    sha256_parse(json_text(row, arch), &package->sha256);
    const struct package *pin =
        lock_find(&(struct lock){.packages = *query->pins}, PACKAGE_NVIDIA, package->name);
    if (pin && sha256_equal(&pin->sha256, &package->sha256)) {
        package->size = pin->size;
        return true;
    }
    return fetch_size(query->fetcher, package->source, path, &package->size, err);
}

/* The row of the table for a toolkit that has no manifest, or null. */
static const json_t *find_runfile(struct arena *arena, const char *prefix)
{
    size_t index;
    const json_t *row;
    json_array_foreach(json_object_get(embedded_json(arena, "nvidia.json"), "runfiles"), index, row)
        if (version_has_prefix(json_text(row, "version"), prefix))
            return row;
    return nullptr;
}

/* Newest first. */
static struct strv toolkit_labels(struct arena *arena, const char *prefix)
{
    struct strv labels = {};
    for (unsigned update = LAST_UPDATE + 1; update--;) {
        const char *label = arena_printf(arena, "%s.%u", version_truncate(arena, prefix, 2), update);
        if (version_has_prefix(label, prefix) && version_compare(label, OLDEST_MANIFEST) >= 0)
            strv_add(arena, &labels, label);
    }
    return labels;
}

static struct strv with_needs(struct arena *arena, const struct strv *wanted)
{
    struct strv all = {};
    strv_add_array(arena, &all, wanted->items);
    for (size_t i = 0; i < all.len; i++) {
        struct part part = part_load(arena, all.items[i]);
        vec_each(need, &part.needs)
            strv_add_unique(arena, &all, *need);
    }
    return all;
}

/* conda's cudatoolkit has every library and no header. PyTorch's own headers include these. */
static struct strv libraries_without_headers(const struct nvidia_query *query, const struct supply *supply)
{
    struct arena *arena = query->ctx->arena;
    struct strv names = {};
    if (!strv_contains(&supply->nvidia, "nvcc") || !strv_contains(&supply->conda, "cudart"))
        return names;
    strv_add_array(arena, &names, supply->conda.items);
    if (query->recipe->conda.len || query->recipe->pip.len)
        strv_add(arena, &names, "cublas", "curand", "cusolver", "cusparse", "nvrtc", "nvtx");
    return names;
}

/* Maps the name of each archive to the parts that are taken from it. */
static struct map plan_archives(const struct nvidia_query *query, const struct supply *supply,
                                const struct strv *wanted)
{
    struct arena *arena = query->ctx->arena;
    struct strv names = with_needs(arena, wanted), headers = libraries_without_headers(query, supply);
    size_t taken = names.len;
    strv_add_array(arena, &names, headers.items);
    struct map plan = {};
    for (size_t i = 0; i < names.len; i++) {
        struct part part = part_load(arena, names.items[i]);
        vec_each(archive, &part.archives) {
            struct strv *parts = map_get(&plan, *archive) ?: arena_make(arena, struct strv);
            map_put(arena, &plan, *archive, parts);
            if (i < taken)
                strv_add_unique(arena, parts, part.name);
            if (strv_contains(wanted, "nvcc"))
                strv_add_unique(arena, parts, "nvcc");
        }
    }
    return plan;
}

static bool add_archives(const struct nvidia_query *query, const struct manifest *manifest,
                         const struct supply *supply, const struct strv *wanted, struct packages *out,
                         struct error *err)
{
    struct arena *arena = query->ctx->arena;
    struct strv required = {};
    vec_each(name, wanted)
        strv_add(arena, &required, part_load(arena, *name).archives.items[0]);
    struct map plan = plan_archives(query, supply, wanted);
    map_each(archive, &plan) {
        struct package package;
        if (manifest_package(arena, manifest, &query->choice->target, archive->key, &package, err))
            add_package(arena, package, *(struct strv *)archive->value, out);
        else if (strv_contains(&required, archive->key) || !error_catch(err, ERROR_NOT_FOUND))
            return false;
    }
    return true;
}

static bool add_toolkit(const struct nvidia_query *query, const struct supply *supply,
                        const struct strv *wanted, struct packages *out, struct error *err)
{
    struct arena *arena = query->ctx->arena;
    const struct target_choice *choice = query->choice;
    const char *place = query->recipe->toolkit_file;
    /* Beside conda's runtime, the tools of any update of the same release will do. */
    const char *prefix = strv_contains(wanted, "cudart") ? choice->toolkit_prefix : choice->target.toolkit;
    const json_t *runfile = place ? nullptr : find_runfile(arena, prefix);
    if (runfile || (place && !is_manifest(place))) {
        struct package package = whole_package(arena, TOOLKIT_PACKAGE, choice->target.toolkit, wanted);
        if (!(runfile ? pin_runfile(query, runfile, &package, err) : pin_file(query, place, &package, err)))
            return false;
        add_package(arena, package, with_needs(arena, wanted), out);
        return true;
    }

    struct strv labels = toolkit_labels(arena, prefix);
    if (!place && !labels.len) {
        error_record(err, ERROR_RECIPE, "cudabox knows no manifest or runfile for toolkit %s", prefix);
        return error_hint(err, "set \"toolkit\": \"%s\", or give the path or URL of that update's runfile",
                          choice->target.toolkit);
    }
    struct manifest manifest;
    const char *first = part_load(arena, wanted->items[0]).archives.items[0];
    return (place ? manifest_open(query->ctx, query->fetcher, place, query->max_age, &manifest, err)
                  : manifest_find(query, "cuda", &labels, first, &manifest, err)) &&
           add_archives(query, &manifest, supply, wanted, out, err);
}

static bool add_cudnn(const struct nvidia_query *query, struct packages *out, struct error *err)
{
    struct arena *arena = query->ctx->arena;
    const struct recipe *recipe = query->recipe;
    struct strv parts = strv_split(arena, "cudnn", " ");
    struct package package = whole_package(arena, "cudnn", recipe->cudnn, &parts);
    if (recipe->cudnn_file) {
        if (!pin_file(query, recipe->cudnn_file, &package, err))
            return false;
    } else {
        struct strv labels = cudnn_labels(arena, query->choice);
        struct manifest manifest;
        if (!manifest_find(query, "cudnn", &labels, "cudnn", &manifest, err) ||
            !manifest_package(arena, &manifest, &query->choice->target, "cudnn", &package, err))
            return false;
    }
    add_package(arena, package, parts, out);
    return true;
}

bool nvidia_resolve(const struct nvidia_query *query, struct packages *out, struct error *err)
{
    struct supply supply = supply_divide(query->ctx->arena, query->recipe, query->choice);
    struct strv of_toolkit = {};
    vec_each(name, &supply.nvidia)
        if (!text_equal(*name, "cudnn"))
            strv_add(query->ctx->arena, &of_toolkit, *name);
    return (!of_toolkit.len || add_toolkit(query, &supply, &of_toolkit, out, err)) &&
           (!strv_contains(&supply.nvidia, "cudnn") || add_cudnn(query, out, err));
}
