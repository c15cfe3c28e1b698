#include "convert/bytecode.h"

#include "base/embedded.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "convert/python.h"
#include "convert/tools.h"
#include "image/image.h"
#include "piece/writer.h"
#include "recipe/version.h"

#include <endian.h>
#include <string.h>

/* marshal's bytes can depend on what the process compiled before, so batches are cut by size alone. */
#define BATCH_SIZE (3 * MIB)
#define LARGEST_MODULE (16 * MIB)

struct compiler {
    struct context *ctx;
    const char *library; /* "opt/conda/lib/python3.11", which also starts "python3.13t" */
    const char *tag;     /* "cpython-311" */
    const char *python;
};

struct batch {
    struct task task;
    const struct compiler *compiler;
    struct arena *arena;
    struct buf input;
    struct strv outputs; /* paths */
    struct process_result result;
    struct error err;
};

struct job {
    const struct compiler *compiler;
    const struct piece *source, *piece;
    struct piece_order order;
    struct map wanted; /* a module's path → its bytecode's */
    struct piece_writer *writer;
    struct batch *filling;
    VEC(struct batch *) started;
    size_t finished;
};

static void find_modules(struct arena *arena, struct job *job)
{
    struct map shipped = {};
    vec_each(entry, &job->source->entries)
        if (text_ends_with(entry->header.path, ".pyc"))
            map_put(arena, &shipped, entry->header.path, entry);
    vec_each(entry, &job->source->entries) {
        const char *path = entry->header.path, *name = path_name(path);
        if (entry->header.type != TAR_FILE || entry->header.size > LARGEST_MODULE ||
            !text_ends_with(path, ".py") || !text_starts_with(path, job->compiler->library))
            continue;
        const char *compiled = arena_printf(arena, "%.*s__pycache__/%.*s.%s.pyc", (int)(name - path), path,
                                            (int)(strlen(name) - strlen(".py")), name, job->compiler->tag);
        if (!map_get(&shipped, compiled))
            map_put(arena, &job->wanted, path, compiled);
    }
}

static void run_batch(struct task *task)
{
    struct batch *batch = CONTAINER_OF(task, struct batch, task);
    const char *script = (const char *)embedded_file("python/compile.py").data;
    /* A fixed seed fixes the order of sets among the constants. */
    struct process python = {
        .argv = (const char *[]){batch->compiler->python, "-B", "-S", "-s", "-c", script, nullptr},
        .env = (const char *[]){"PYTHONHASHSEED=0", "PYTHONUTF8=1", nullptr},
        .folder = path_parent(batch->arena, batch->compiler->python),
    };
    if (process_capture(batch->arena, &python, buf_bytes(&batch->input), &batch->result, &batch->err) &&
        batch->result.status != 0)
        error_record(&batch->err, ERROR_HOST, "Python exited with %d: %s", batch->result.status,
                     batch->result.errors);
    buf_release(&batch->input);
}

static bool add_results(struct job *job, struct batch *batch, struct error *err)
{
    if (batch->err.kind)
        return error_move(err, &batch->err);
    struct bytes rest = batch->result.output;
    vec_each(path, &batch->outputs) {
        uint64_t size = 0;
        if (rest.len >= sizeof size)
            memcpy(&size, rest.data, sizeof size);
        size = le64toh(size);
        if (rest.len < sizeof size || size > rest.len - sizeof size)
            return error_set(err, ERROR_HOST, "Python's output ends early");
        if (size &&
            !piece_add_file(job->writer, *path, 0644, (struct bytes){rest.data + sizeof size, size}, err))
            return false;
        rest = (struct bytes){rest.data + sizeof size + size, rest.len - sizeof size - size};
    }
    return true;
}

static void release_batch(struct batch *batch)
{
    buf_release(&batch->input);
    error_clear(&batch->err);
    struct arena *arena = batch->arena;
    arena_release(&arena);
}

/* Waits for the oldest batch. With no `err`, its results are dropped. */
static bool finish_batch(struct job *job, struct error *err)
{
    struct batch *batch = job->started.items[job->finished++];
    pool_join(job->compiler->ctx->pool, &batch->task);
    bool added = err && add_results(job, batch, err);
    release_batch(batch);
    return added;
}

static bool start_batch(struct job *job, struct error *err)
{
    struct context *ctx = job->compiler->ctx;
    vec_push(ctx->arena, &job->started, job->filling);
    pool_fork(ctx->pool, &job->filling->task);
    job->filling = nullptr;
    return job->started.len - job->finished <= pool_threads(ctx->pool) || finish_batch(job, err);
}

static void add_length(struct buf *out, uint64_t length)
{
    buf_add(out, &(uint64_t){htole64(length)}, sizeof length);
}

static bool add_module(void *state, const struct piece_entry *entry, struct reader *data, struct error *err)
{
    struct job *job = state;
    const char *compiled =
        entry->header.type == TAR_FILE ? map_get(&job->wanted, entry->header.path) : nullptr;
    if (!compiled)
        return true;
    if (!job->filling) {
        struct arena *arena = arena_new();
        job->filling = arena_make(arena, struct batch);
        *job->filling = (struct batch){{run_batch}, job->compiler, arena};
    }
    struct batch *batch = job->filling;
    vec_push(batch->arena, &batch->outputs, compiled);
    add_length(&batch->input, strlen(entry->header.path) + 1);
    buf_printf(&batch->input, "/%s", entry->header.path);
    add_length(&batch->input, entry->header.size);
    if (entry->header.size && !reader_read_all(data, LARGEST_MODULE, &batch->input, err))
        return false;
    return batch->input.len < BATCH_SIZE || start_batch(job, err);
}

static bool produce(struct piece_writer *writer, void *state, struct error *err)
{
    struct job *job = state;
    job->writer = writer;
    bool done = piece_read(job->source, add_module, job, err) && (!job->filling || start_batch(job, err));
    while (job->finished < job->started.len)
        done = finish_batch(job, done ? err : nullptr);
    if (job->filling)
        release_batch(job->filling);
    return done;
}

static bool compile(void *argument, struct error *err)
{
    struct job *job = argument;
    return piece_make(job->compiler->ctx, &job->order, &job->piece, err) ||
           error_context(err, "compiling the bytecode of %s", job->source->name);
}

/* The image's own Python, or for another architecture the same version among the build packages. */
static bool install_python(struct compiler *compiler, struct fetcher *fetcher, const struct lock *lock,
                           enum codec codec, struct error *err)
{
    struct context *ctx = compiler->ctx;
    bool is_native = text_equal(lock->target.arch, HOST_ARCH);
    struct packages python = tools_closure(ctx->arena, is_native ? &lock->packages : &lock->build_packages,
                                           &(struct strv){(const char *[]){"python", nullptr}, 1});
    if (!python.len || (!is_native && !text_equal(HOST_ARCH, "amd64"))) {
        error_set(err, ERROR_RECIPE, "the lock has no Python that runs on " HOST_ARCH " to compile bytecode");
        return error_hint(err, "set \"bytecode\": false, or build on an %s host", lock->target.arch);
    }
    const char *prefix = nullptr;
    if (!tools_install(ctx, fetcher, lock, &python, codec, &prefix, err))
        return false;
    compiler->python = arena_printf(ctx->arena, "%s/bin/python%s", prefix, python_version(ctx->arena, lock));
    return true;
}

bool bytecode_compile(struct context *ctx, struct fetcher *fetcher, const struct lock *lock,
                      const struct pieces *sources, enum codec codec, struct pieces *out, struct error *err)
{
    const char *version = python_version(ctx->arena, lock);
    const struct package *python = lock_find(lock, PACKAGE_CONDA, "python");
    if (!version || version_compare(version, "3.7") < 0 || strstr(python->build, "pypy"))
        return true;
    struct compiler compiler = {
        ctx,
        arena_printf(ctx->arena, IMAGE_CONDA "/lib/python%s", version),
        arena_printf(ctx->arena, "cpython-%u%u", version_field(version, 0), version_field(version, 1)),
    };
    struct job *jobs = arena_array(ctx->arena, struct job, sources->len);
    size_t missing = 0;
    for (size_t i = 0; i < sources->len; i++) {
        const struct piece *source = sources->items[i];
        jobs[i] = (struct job){&compiler, source};
        jobs[i].order =
            (struct piece_order){piece_key(codec, "bytecode %s %s", source->key.hex, python->sha256.hex),
                                 arena_printf(ctx->arena, "%s bytecode", source->name), codec,
                                 .produce = produce, .state = &jobs[i]};
        jobs[i].piece = piece_load(ctx, &jobs[i].order.key);
        if (!jobs[i].piece)
            find_modules(ctx->arena, &jobs[i]);
        missing += jobs[i].wanted.entries.len;
    }

    double start = ui_clock();
    if (missing && !install_python(&compiler, fetcher, lock, codec, err))
        return error_context(err, "compiling bytecode");
    for (size_t i = 0; i < sources->len; i++)
        if (jobs[i].wanted.entries.len)
            pool_submit(ctx->pool, jobs[i].wanted.entries.len, compile, &jobs[i]);
    if (!pool_wait(ctx->pool, err))
        return false;
    if (missing)
        ui_step(ctx->ui, "Compiled", "%zu Python modules in %.1f s", missing, ui_clock() - start);
    for (size_t i = 0; i < sources->len; i++)
        if (jobs[i].piece && jobs[i].piece->entries.len)
            vec_push(ctx->arena, out, jobs[i].piece);
    return true;
}
