#include "assemble/backend.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/pack.h"
#include "base/path.h"
#include "base/text.h"
#include "convert/files.h"
#include "fetch/git.h"
#include "piece/unpack.h"
#include "recipe/local.h"
#include "steps/supervise.h"

#include <errno.h>
#include <stdio.h>

#define SECTION "built"
#define SCRIPT "python/build.py"
/* In the sandbox. An editable package stays in SOURCES, as under pip. */
#define SOURCE "build/source"
#define WORK "/build/work"
#define SOURCES "/" IMAGE_CONDA "/src"

static bool read_folder(struct context *ctx, struct backend_job *job, const char *folder, struct error *err)
{
    struct recipe only_this = *job->order->recipe;
    only_this.files = (struct map){};
    map_put(ctx->arena, &only_this.files, SOURCE, folder);
    const struct files_selection selection = {.excluded_host_paths = job->order->excluded};
    return files_convert(ctx, &only_this, &selection, CODEC_ZSTD, &job->folder, err);
}

static const char *write_request(struct arena *arena, const struct backend_job *job)
{
    const struct package *source = job->source;
    json_auto_t *request = json_pack(
        "{ss ss* sO* so*}", "folder", path_join(arena, SOURCES, source->name ?: "package"), "subdirectory",
        json_text(source->details, "subdirectory"), "editable", json_object_get(source->details, "editable"),
        "provided", job->provided ? json_from_strv(job->provided) : nullptr);
    return json_compact(arena, request);
}

/* No .git goes along, so the version that setuptools-scm would find there is given: the lock's, once it has
 * one. */
static void choose_env(struct arena *arena, struct backend_job *job, const char *folder)
{
    const struct package *source = job->source;
    const char *version = source->version ?: json_text(source->details, "git_version");
    if (version || folder)
        map_put(arena, &job->env, "SETUPTOOLS_SCM_PRETEND_VERSION", version ?: git_version(arena, folder));
    if (strv_contains(&job->order->lock->target.components, "nvcc"))
        map_put(arena, &job->env, "FORCE_CUDA", "1"); /* or many a setup.py takes "no GPU" for "no CUDA" */
    map_put(arena, &job->env, "HOME", WORK);
    map_put(arena, &job->env, "TMPDIR", WORK);
    map_put(arena, &job->env, "PYTHONHASHSEED", "0");
    map_put(arena, &job->env, "PYTHONDONTWRITEBYTECODE", "1");
    map_put(arena, &job->env, "SOURCE_DATE_EPOCH", arena_printf(arena, "%d", TAR_CONSTANT_TIME));
    map_each(variable, &job->order->recipe->env)
        map_put(arena, &job->env, variable->key, variable->value);
}

static struct sha256 key_of(struct arena *arena, const struct backend_job *job)
{
    scoped_buf struct buf inputs = {};
    pack_bytes(&inputs, embedded_file(SCRIPT));
    pack_text(&inputs, job->request);
    pack_text(&inputs, job->source->sha256.hex);
    pack_text(&inputs, lock_format(arena, job->order->lock));
    vec_each(piece, &job->folder)
        piece_describe(*piece, &inputs);
    map_each(other, job->built)
        if (other->value)
            piece_describe(other->value, &inputs);
    map_each(variable, &job->env) {
        pack_text(&inputs, variable->key);
        pack_text(&inputs, variable->value);
    }
    return sha256_of(buf_bytes(&inputs));
}

static void load_result(struct context *ctx, const struct sha256 *key, struct download *result)
{
    struct unpack record = {};
    *result = (struct download){};
    if (!cache_get(ctx->cache, SECTION, key, &record.rest) ||
        !sha256_parse(unpack_text(&record), &result->sha256))
        return;
    result->size = unpack_number(&record);
    const char *file = cache_path(ctx->cache, SECTION, result->sha256.hex);
    if (cache_touch(file) && cache_verify(ctx->cache, file, &result->sha256))
        result->file = file;
}

static bool store_result(struct context *ctx, const struct sha256 *key, const char *file,
                         struct download *result, struct error *err)
{
    struct stat status;
    if (!sha256_of_file(file, &result->sha256, err) || !folder_make(cache_path(ctx->cache, SECTION, ""), err))
        return false;
    result->file = cache_path(ctx->cache, SECTION, result->sha256.hex);
    if (stat(file, &status) != 0 || chmod(file, 0444) != 0 || rename(file, result->file) != 0)
        return error_errno(err, errno, "cannot write `%s`", result->file);
    result->size = (uint64_t)status.st_size;
    scoped_buf struct buf record = {};
    pack_text(&record, result->sha256.hex);
    pack_number(&record, result->size);
    return cache_put(ctx->cache, SECTION, key, buf_bytes(&record), err);
}

bool backend_prepare(struct context *ctx, struct backend_job *job, struct download *result, struct error *err)
{
    const struct package *source = job->source;
    const char *folder = nullptr;
    if (!cache_hold(ctx->cache, err) ||
        (package_is_folder(source) &&
         !(recipe_local_path(ctx->arena, job->order->recipe, source->source, &folder, err) &&
           read_folder(ctx, job, folder, err))))
        return false;
    job->request = write_request(ctx->arena, job);
    choose_env(ctx->arena, job, folder);
    job->key = key_of(ctx->arena, job);
    load_result(ctx, &job->key, result);
    return true;
}

static struct strv list_env(struct context *ctx, struct arena *arena, const struct map *preset,
                            const struct map *own)
{
    struct map all = {};
    map_put(arena, &all, "MAX_JOBS", arena_printf(arena, "%u", pool_threads(ctx->pool)));
    map_each(variable, preset)
        map_put(arena, &all, variable->key, variable->value);
    map_each(variable, own)
        map_put(arena, &all, variable->key, variable->value);
    struct strv env = {};
    map_each(variable, &all)
        strv_add(arena, &env, arena_printf(arena, "%s=%s", variable->key, (const char *)variable->value));
    return env;
}

/* The result is a mounted file, so that the package's code cannot put a link to a host's file in its place.
 */
static bool lend_files(const struct backend_job *job, struct arena *arena, const char *scratch,
                       struct mounts *mounts, struct error *err)
{
    struct download archive = download_of_package(job->source, nullptr);
    const char *work = path_join(arena, scratch, "work"), *sources = path_join(arena, scratch, "sources");
    const char *result = path_join(arena, scratch, "result");
    if (!folder_make(sources, err) || !file_write(result, text_bytes(""), 0600, err) ||
        !file_write(path_join(arena, work, "cudabox_build.py"), embedded_file(SCRIPT), 0600, err) ||
        !file_write(path_join(arena, work, "request.json"), text_bytes(job->request), 0600, err) ||
        (!job->folder.len && !fetch_all(job->order->fetcher, &archive, 1, nullptr, err)))
        return false;
    vec_push(arena, mounts, (struct mount){MOUNT_BIND, work, WORK});
    vec_push(arena, mounts, (struct mount){MOUNT_BIND, sources, SOURCES});
    vec_push(arena, mounts, (struct mount){MOUNT_BIND, result, "/build/result"});
    if (archive.file)
        vec_push(arena, mounts, (struct mount){MOUNT_BIND, archive.file, "/" SOURCE, .read_only = true});
    return true;
}

bool backend_run(struct context *ctx, const struct backend_job *job, const struct tree *tree,
                 const struct map *env, struct download *result, struct error *err)
{
    const struct package *source = job->source;
    scoped_arena struct arena *arena = arena_new();
    struct sandbox sandbox = {.writes = SANDBOX_READ_ONLY,
                              .env = list_env(ctx, arena, env, &job->env),
                              .isolated = true,
                              .no_network = true};
    strv_add(arena, &sandbox.argv, "/" IMAGE_CONDA "/bin/python", WORK "/cudabox_build.py");
    const char *scratch, *arch = job->order->lock->target.arch;
    struct tree *with_source;
    if (!text_equal(arch, HOST_ARCH))
        return error_set(err, ERROR_RECIPE,
                         "a source package for %s can be read and built only on such a machine", arch);
    if (!sandbox_probe(err) || !cache_scratch(ctx->cache, arena, &scratch, err) ||
        !lend_files(job, arena, scratch, &sandbox.mounts, err) ||
        !tree_extend(arena, tree, &job->folder, &with_source, err))
        return false;
    if (!job->provided || !job->provided->len)
        ui_step(ctx->ui, job->provided ? "Reading" : "Building", "%s", source->name ?: source->source);
    sandbox.root = path_join(arena, scratch, "root");
    if (!unpack_tree(ctx, with_source, &(struct unpack_options){.shared = true}, sandbox.root, err))
        return false;
    if (!supervise(&sandbox, &(struct supervision){&(struct owners){arena}, &(struct secrets){}}, err))
        return err->kind == ERROR_HOST &&
               error_hint(
                   err,
                   "a build has only the image's packages and no network: add what it lacks to the recipe, "
                   "or set `as_of` if it is older than today's tools");
    return store_result(ctx, &job->key, path_join(arena, scratch, "result"), result, err);
}
