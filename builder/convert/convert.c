#include "convert/convert.h"

#include "base/file.h"
#include "base/text.h"

static const struct converter *const converters[] = {
    [PACKAGE_DEB] = &converter_deb,
    [PACKAGE_CONDA] = &converter_conda,
    [PACKAGE_NVIDIA] = &converter_nvidia,
    [PACKAGE_WHEEL] = &converter_wheel,
};

struct job {
    struct conversion conversion;
    const struct converter *converter;
    struct piece_order order;
    const struct piece *piece;
};

static bool produce(struct piece_writer *writer, void *state, struct error *err)
{
    const struct job *job = state;
    return job->converter->convert(&job->conversion, writer, err);
}

static bool convert_download(struct download *download, struct error *err)
{
    struct job *job = download->owner;
    scoped_fd int fd = -1;
    if (!file_open(download->file, &fd, err))
        return false;
    job->conversion.fd = fd;
    job->conversion.arrival = nullptr;
    return piece_make(job->conversion.ctx, &job->order, &job->piece, err) ||
           error_context(err, "converting %s from `%s`", job->order.name, download->source);
}

/* This leaves the piece in the cache, where convert_download finds it. */
static bool convert_arrival(const struct download *download, struct arrival *arrival, struct error *err)
{
    struct job *job = download->owner;
    job->conversion.fd = arrival_outline(arrival);
    job->conversion.arrival = arrival;
    return piece_make(job->conversion.ctx, &job->order, &job->piece, err);
}

static struct download download_of_job(struct job *job)
{
    const struct package *package = job->conversion.package;
    struct download download = download_of_package(package, job);
    if (job->converter->streamed_suffix && text_ends_with(package->path, job->converter->streamed_suffix))
        download.process_early = convert_arrival;
    return download;
}

static bool plan_job(struct job *job, enum codec codec, struct error *err)
{
    const struct package *package = job->conversion.package;
    job->converter = package->kind < ARRAY_LEN(converters) ? converters[package->kind] : nullptr;
    if (!job->converter)
        return error_set(err, ERROR_RECIPE, "`%s` is of a kind that cannot be installed as it is",
                         package->name);
    const char *variant = job->converter->variant ? job->converter->variant(&job->conversion) : "";
    job->order = (struct piece_order){
        .name = arena_printf(job->conversion.ctx->arena, "%s %s", package->name, package->version),
        .key = piece_key(codec, "package %d %s %s %s %s %s", package->kind, package->sha256.hex,
                         package->name, package->version, package->build, variant),
        .codec = codec,
        .packed_size = package->size,
        .produce = produce,
        .state = job,
    };
    return true;
}

bool convert_packages(struct context *ctx, struct fetcher *fetcher, const struct lock *lock,
                      const struct packages *packages, enum codec codec, struct pieces *out,
                      struct error *err)
{
    if (!cache_hold(ctx->cache, err))
        return false;
    struct job *jobs = arena_array(ctx->arena, struct job, packages->len);
    VEC(struct download) missing = {};
    uint64_t missing_size = 0;
    vec_each(package, packages) {
        struct job *job = &jobs[package - packages->items];
        job->conversion = (struct conversion){ctx, lock, package, .fd = -1};
        if (!plan_job(job, codec, err))
            return false;
        job->piece = piece_load(ctx, &job->order.key);
        if (!job->piece) {
            vec_push(ctx->arena, &missing, download_of_job(job));
            missing_size += package->size;
        }
    }
    if (missing.len) {
        double start = ui_clock();
        if (!fetch_all(fetcher, missing.items, missing.len, convert_download, err))
            return false;
        ui_step(ctx->ui, "Converted", "%zu of %zu packages (%s) in %.1f s", missing.len, packages->len,
                text_size(ctx->arena, missing_size), ui_clock() - start);
    }
    *out = (struct pieces){};
    for (size_t i = 0; i < packages->len; i++)
        vec_push(ctx->arena, out, jobs[i].piece);
    return true;
}
