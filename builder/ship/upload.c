#include "ship/upload.h"

#include "base/text.h"

#include <string.h>
#include <unistd.h>

struct batch {
    struct uploader *uploader;
    struct progress progress;
    const struct upload *largest;
    atomic_bool largest_ended;
};

struct upload {
    struct batch *batch;
    const struct blob *blob;
    const char *mount_from;   /* another repository that has it, or null */
    struct registry *mounter; /* logged in to both */
    bool is_there;
};

uint64_t upload_size_limit(const char *host)
{
    static const struct {
        const char *hosts;
        uint64_t limit;
    } limits[] = {
        {"ghcr.io", 10 * GIB},
        {"quay.io", 20 * GIB},
        {"public.ecr.aws", 10000 * MIB},
        {"*.dkr.ecr.*.amazonaws.com", 52000 * MIB},
    };
    for (size_t i = 0; i < ARRAY_LEN(limits); i++)
        if (text_matches_any(host, (const char *[]){limits[i].hosts, nullptr}))
            return limits[i].limit;
    return UINT64_MAX;
}

static bool refuse_size(const struct uploader *uploader, const struct blob *blob, struct error *err)
{
    error_set(err, ERROR_NETWORK, "%s has %s, which is more than `%s` takes in one layer", blob->name,
              text_size(uploader->ctx->arena, blob->size), uploader->reference.host);
    return error_hint(err,
                      "have the limit raised, keep large data out of the image, or push to ssh://HOST/DIR");
}

static bool ask_for_blob(struct upload *upload, struct error *err)
{
    struct uploader *uploader = upload->batch->uploader;
    scoped_arena struct arena *arena = arena_new();
    struct http_request request = registry_request(
        uploader->registry, arena, "HEAD", arena_printf(arena, "blobs/sha256:%s", upload->blob->digest.hex));
    struct http_response response;
    if (!http_send(uploader->http, arena, &request, &response, err))
        return false;
    upload->is_there = response.status == 200;
    /* A 403 may come from the storage behind a redirect, so only the upload can tell. */
    return response.status == 404 || response.status == 403 ||
           registry_expect_success(uploader->registry, &response, err);
}

/* If the registry will not mount it, for whatever reason, it is uploaded. */
static void try_to_mount(struct upload *upload)
{
    const struct uploader *uploader = upload->batch->uploader;
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error ignored = {};
    struct http_request request =
        registry_request(upload->mounter, arena, "POST",
                         arena_printf(arena, "blobs/uploads/?mount=sha256:%s&from=%s",
                                      upload->blob->digest.hex, upload->mount_from));
    struct http_response response;
    if (!http_try(uploader->http, arena, &request, &response, &ignored))
        return;
    upload->is_there = response.status == 201;
    if (response.status == 202 &&
        registry_request_location(upload->mounter, arena, "DELETE", &response, &request, &ignored))
        http_try(uploader->http, arena, &request, &response, &ignored);
}

static bool look_for_blob(void *argument, struct error *err)
{
    struct upload *upload = argument;
    if (!ask_for_blob(upload, err))
        return false;
    if (!upload->is_there && upload->mounter)
        try_to_mount(upload);
    return true;
}

/* One PUT of the whole blob is the only way that every registry takes: no chunk size suits them all. */
static bool try_upload(struct upload *upload, struct arena *arena, struct http_response *response,
                       struct error *err)
{
    const struct uploader *uploader = upload->batch->uploader;
    const struct blob *blob = upload->blob;
    struct http_request request = registry_request(uploader->registry, arena, "POST", "blobs/uploads/");
    if (!http_try(uploader->http, arena, &request, response, err) ||
        !registry_expect_success(uploader->registry, response, err) ||
        !registry_request_location(uploader->registry, arena, "PUT", response, &request, err))
        return false;
    request.url = arena_printf(arena, "%s%sdigest=sha256:%s", request.url,
                               strchr(request.url, '?') ? "&" : "?", blob->digest.hex);
    strv_add(arena, &request.headers, "Content-Type: application/octet-stream");
    request.body = blob->bytes;
    request.body_file = blob->file;
    request.body_file_size = blob->size;
    request.progress = &upload->batch->progress;
    if (!http_try(uploader->http, arena, &request, response, err))
        return false;
    if (response->status == 413)
        return refuse_size(uploader, blob, err);
    response->transient |= response->status == 404 || response->status == 416; /* it has lost the session */
    return upload->is_there = registry_expect_success(uploader->registry, response, err);
}

/* A server with a size limit refuses a request by its header. So the others wait until the largest blob has
 * begun to flow, and nothing is sent in vain. */
static bool wait_for_largest(const struct upload *upload, struct error *err)
{
    struct batch *batch = upload->batch;
    for (; upload != batch->largest && !batch->progress.done && !batch->largest_ended; usleep(1000))
        if (!progress_check(&batch->progress, err))
            return false;
    return true;
}

static bool send_blob(void *argument, struct error *err)
{
    struct upload *upload = argument;
    struct batch *batch = upload->batch;
    scoped_arena struct arena *arena = arena_new();
    struct http_response response;
    unsigned failures = 0;
    if (!wait_for_largest(upload, err))
        return false;
    while (!upload->is_there && !try_upload(upload, arena, &response, err))
        /* It may have arrived, and only the answer been lost. */
        if (!http_back_off(&(struct http_request){.progress = &batch->progress}, &response, &failures, err) ||
            !ask_for_blob(upload, err))
            return response.status != 413 && error_context(err, "uploading %s", upload->blob->name);
    batch->largest_ended = true;
    return true;
}

static bool plan_mount(struct upload *upload, struct map *mounters, struct error *err)
{
    struct uploader *uploader = upload->batch->uploader;
    struct context *ctx = uploader->ctx;
    const char *from = registry_recall_blob(ctx, uploader->reference.host, &upload->blob->digest);
    if (!from || text_equal(from, uploader->reference.repository))
        return true;
    upload->mount_from = from;
    upload->mounter = map_get(mounters, from);
    if (!upload->mounter &&
        !registry_open(ctx, uploader->http, &uploader->reference, "pull,push", from, &upload->mounter, err))
        return false;
    map_put(ctx->arena, mounters, from, upload->mounter);
    return true;
}

static bool send_missing(struct batch *batch, struct upload *uploads, size_t count, struct error *err)
{
    struct uploader *uploader = batch->uploader;
    struct pool *pool = batch->progress.watched;
    for (const struct upload *upload = uploads; upload != uploads + count; upload++)
        if (!upload->is_there) {
            batch->progress.total += upload->blob->size;
            if (!batch->largest || upload->blob->size > batch->largest->blob->size)
                batch->largest = upload;
        }
    if (batch->largest && batch->largest->blob->size > upload_size_limit(uploader->reference.host))
        return refuse_size(uploader, batch->largest->blob, err);
    if (batch->largest)
        pool_submit(pool, UINT64_MAX, send_blob, &uploads[batch->largest - uploads]);
    for (struct upload *upload = uploads; upload != uploads + count; upload++)
        if (upload != batch->largest && !upload->is_there)
            pool_submit(pool, upload->blob->size, send_blob, upload);
    bool done = pool_wait(pool, err);
    ui_progress_end(uploader->ctx->ui);
    uploader->sent += batch->progress.total;
    return done;
}

bool upload_blobs(struct uploader *uploader, const struct blobs *blobs, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct pool *pool = pool_new(arena, HTTP_PARALLEL);
    struct batch batch = {uploader, {.verb = "Pushing", .watched = pool}};
    struct upload *uploads = arena_array(arena, struct upload, blobs->len);
    struct map mounters = {};
    for (size_t i = 0; i < blobs->len; i++) {
        uploads[i] = (struct upload){&batch, &blobs->items[i]};
        if (!plan_mount(&uploads[i], &mounters, err))
            return false;
    }
    for (size_t i = 0; i < blobs->len; i++)
        pool_submit(pool, 0, look_for_blob, &uploads[i]);
    if (!pool_wait(pool, err) || !send_missing(&batch, uploads, blobs->len, err))
        return false;
    vec_each(blob, blobs)
        if (blob->file)
            registry_remember_blob(uploader->ctx, &uploader->reference, &blob->digest);
    return true;
}

bool upload_manifest(struct uploader *uploader, const char *name, const char *media_type,
                     struct bytes manifest, struct http_response *response, struct error *err)
{
    struct arena *arena = uploader->ctx->arena;
    struct http_request request =
        registry_request(uploader->registry, arena, "PUT", arena_printf(arena, "manifests/%s", name));
    strv_add(arena, &request.headers, arena_printf(arena, "Content-Type: %s", media_type));
    request.body = manifest;
    if (text_has_control(media_type))
        return error_set(err, ERROR_INTEGRITY, "the manifest's mediaType is not a media type");
    if (!http_send(uploader->http, arena, &request, response, err) ||
        !registry_expect_success(uploader->registry, response, err))
        return error_context(err, "uploading the manifest");
    uploader->sent += manifest.len;
    const char *stored = map_get(&response->headers, "docker-content-digest");
    struct sha256 digest = sha256_of(manifest);
    return !stored || text_equal(text_after(stored, "sha256:"), digest.hex) ||
           error_set(err, ERROR_INTEGRITY, "`%s` changed the manifest: it has the digest %s there",
                     uploader->reference.host, stored);
}

bool uploader_open(struct context *ctx, const struct reference *reference, struct uploader *out,
                   struct error *err)
{
    *out = (struct uploader){ctx, http_open(ctx), *reference};
    return registry_open(ctx, out->http, reference, "pull,push", nullptr, &out->registry, err);
}
