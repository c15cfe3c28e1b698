#include "engine/check.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "engine/engine.h"

#include <fcntl.h>

/* Where the sandbox sees the folder that takes the suite in and its report out. Not below /tmp, which under
 * Apptainer is the host's and takes no new mount point. */
#define EXCHANGE "/mnt/cudabox-check"

bool check_has_gpu(struct arena *arena)
{
    struct host host = host_glance(arena);
    return host_has_gpu(&host);
}

static bool no_gpu(struct error *err)
{
    error_set(err, ERROR_NO_GPU, "this host has no usable GPU, so the GPU checks were skipped");
    return error_hint(err, "`--on HOST` runs them on a server, `--static` asks for the audit alone, and "
                           "`cudabox probe` shows what is missing here");
}

/* Our own suite is used in every image, so that anyone's can be checked and every report has one form. */
static bool prepare_suite(struct arena *arena, const struct check_options *options, const char *exchange,
                          struct launch *launch, struct error *err)
{
    struct bytes suite = embedded_file(EMBEDDED_SUITE);
    if (suite.data && !file_write(path_join(arena, exchange, EMBEDDED_SUITE), suite, 0755, err))
        return false;
    strv_add(arena, &launch->argv, suite.data ? EXCHANGE "/" EMBEDDED_SUITE : "/" IMAGE_SUITE, "--json",
             EXCHANGE "/report.json");
    if (options->only)
        strv_add(arena, &launch->argv, "--only", options->only);
    vec_push(arena, &launch->mounts, (struct mount){MOUNT_BIND, exchange, EXCHANGE});
    map_put(arena, &launch->env, "CUDABOX_IMAGE_ID", arena_printf(arena, "sha256:%s", launch->image->id.hex));
    launch->folder = launch->home = "/tmp";
    return true;
}

/* The image's code could have left a link there. */
static bool read_report(struct arena *arena, const char *exchange, json_t **report, struct error *err)
{
    scoped_fd int fd =
        open(path_join(arena, exchange, "report.json"), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    scoped_reader struct reader *reader = reader_from_file(fd, 0, TO_THE_END);
    scoped_buf struct buf text = {};
    return reader_read_all(reader, LIMIT_DOCUMENT_SIZE, &text, err) &&
           json_parse(arena, buf_bytes(&text), "the suite's report", report, err) && json_is_object(*report);
}

static bool explain_no_report(int status, const char *engine, struct error *err)
{
    if (status == 2)
        return error_set(err, ERROR_USAGE, "the GPU suite did not accept its options");
    if (status == 130 || status == 143)
        return error_set(err, ERROR_INTERRUPTED, "interrupted");
    error_set(err, ERROR_HOST, "the GPU suite gave no report: under the engine `%s` it ended with status %d",
              engine, status);
    return error_hint(err,
                      "the lines above say why; the suite needs an image with glibc, and "
                      "`cudabox run TARGET --engine %s -- true` tries the engine alone",
                      engine);
}

static bool explain_failure(struct arena *arena, const json_t *report, struct error *err)
{
    struct strv failed = {};
    const json_t *check, *first = nullptr;
    size_t index;
    json_array_foreach(json_object_get(report, "checks"), index, check)
        if (text_equal(json_text(check, "status"), "failed") && json_text(check, "name")) {
            strv_add_unique(arena, &failed, json_text(check, "name"));
            first = first ? first : check;
        }
    const char *detail = json_text(first, "detail"), *hint = json_text(first, "hint");
    error_set(err, ERROR_CHECK, "on the GPU, under the engine `%s`, these checks failed: %s%s%s",
              json_text(report, "engine"), strv_join(arena, &failed, ", "), detail ? "\n" : "",
              detail ? detail : "");
    return hint && *hint && error_hint(err, "%s", hint);
}

static bool judge(struct arena *arena, const json_t *report, int status, bool with_gpus, struct error *err)
{
    if (status == 0)
        return true;
    if (status != 4)
        return explain_failure(arena, report, err);
    if (!with_gpus)
        return no_gpu(err);
    error_set(err, ERROR_NO_GPU, "this host has a GPU, but under the engine `%s` the suite found none",
              json_text(report, "engine"));
    return error_hint(err, "see whether CUDA_VISIBLE_DEVICES hides it, or try another `--engine`");
}

bool check_run_suite(struct context *ctx, const struct image *image, const struct check_options *options,
                     json_t **report, struct error *err)
{
    struct arena *arena = ctx->arena;
    *report = nullptr;
    /* An engine that was asked for by name is tried all the same. */
    if (!options->engine && !check_has_gpu(arena)) {
        *report = json_keep(arena, json_pack("{s:n, s:[{s:s, s:s, s:s}]}", "engine", "checks", "name", "gpu",
                                             "status", "skipped", "detail", "this host has no usable GPU"));
        return no_gpu(err);
    }

    struct launch launch;
    const struct engine *engine;
    const char *exchange;
    if (!launch_prepare(arena, image, options->gpus, &launch, err) ||
        !engine_choose(arena, options->engine, launch.with_gpus, &engine, err) ||
        !cache_hold(ctx->cache, err) || !cache_scratch(ctx->cache, arena, &exchange, err) ||
        !prepare_suite(arena, options, exchange, &launch, err))
        return false;

    scoped_fd int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    launch.input = nothing;
    launch.output = options->table ? options->table : nothing;
    ui_step(ctx->ui, "Checking", "%s under the engine %s", image->name, engine->name);
    int status;
    json_t *result;
    if (!engine->run(ctx, &launch, &status, err))
        return false;
    if (!read_report(arena, exchange, &result, err))
        return explain_no_report(status, engine->name, err);
    json_object_set_new(result, "engine", json_string(engine->name));
    *report = result;
    return judge(arena, result, status, launch.with_gpus, err);
}
