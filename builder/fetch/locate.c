#include "fetch/fetcher.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "base/url.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Links use no other entities than these. */
static const char *unescape_html(struct arena *arena, const char *text, size_t len)
{
    static const struct {
        const char *entity;
        char character;
    } entities[] = {{"&amp;", '&'}, {"&#43;", '+'}, {"&#x2B;", '+'}};
    char *plain = arena_alloc(arena, len + 1), *end = plain;
    for (size_t at = 0; at < len; at++, end++) {
        *end = text[at];
        for (size_t i = 0; i < ARRAY_LEN(entities); i++)
            if (text_starts_with(text + at, entities[i].entity)) {
                *end = entities[i].character;
                at += strlen(entities[i].entity) - 1;
                break;
            }
    }
    return plain;
}

const char *fetcher_find_link(struct arena *arena, const char *page, const char *file)
{
    while ((page = strcasestr(page, "href="))) {
        page += strlen("href=");
        const char *ends = *page == '"' ? "\"" : *page == '\'' ? "'" : " >";
        page += *page == '"' || *page == '\'';
        size_t len = strcspn(page, ends);
        const char *link = unescape_html(arena, page, len);
        page += len;
        if (text_equal(url_decode(arena, path_name(arena_copy(arena, link, strcspn(link, "?#")))), file))
            return arena_copy(arena, link, strcspn(link, "#"));
    }
    return nullptr;
}

/* Indexes keep their files wherever they like, so only the project's page can say. */
static bool follow_project_page(struct fetcher *fetcher, struct arena *arena, const char *index,
                                const char *path, const char **url, struct error *err)
{
    struct http_request request = {
        .url = url_append(arena, index, arena_printf(arena, "%s/", path_parent(arena, path))),
        .compressible = true};
    strv_add(arena, &request.headers, "Accept: text/html");
    struct http_response page;
    if (!http_send(fetcher->http, arena, &request, &page, err) || !http_expect_success(&request, &page, err))
        return false;
    const char *link = fetcher_find_link(arena, (const char *)page.body.data, path_name(path));
    *url = link ? http_resolve(arena, page.url, link) : nullptr;
    return *url || error_set(err, ERROR_NOT_FOUND, "%s does not list it", url_scrub(arena, request.url));
}

static bool locate_in_registry(struct fetcher *fetcher, struct arena *arena, const char *source,
                               const char *path, struct http_request *out, struct error *err)
{
    struct context *ctx = fetcher->ctx;
    struct reference reference;
    struct mirror mirror;
    if (!mirror_find_chosen(fetcher->mirrors,
                            arena_printf(ctx->arena, "registry:%s", source + strlen(REFERENCE_SCHEME)),
                            &mirror, err))
        return false;
    if (mirror.address && !text_starts_with(mirror.address, REFERENCE_SCHEME))
        return error_set(err, ERROR_USAGE,
                         "in %s, write a registry's mirror as docker://HOST or docker://HOST/PREFIX",
                         mirror.origin);
    if (!reference_parse(ctx->arena, mirror.address ?: source, &reference, err))
        return false;
    pthread_mutex_lock(&fetcher->mutex);
    struct registry *registry = map_get(&fetcher->registries, source);
    bool is_open = registry || registry_open(ctx, fetcher->http, &reference, "pull", nullptr, &registry, err);
    if (is_open)
        map_put(ctx->arena, &fetcher->registries, arena_strdup(ctx->arena, source), registry);
    pthread_mutex_unlock(&fetcher->mutex);
    if (!is_open)
        return false;
    struct sha256 blob;
    if (sha256_parse(text_after(path, "blobs/sha256:"), &blob))
        registry_remember_blob(ctx, &reference, &blob);
    *out = registry_request(registry, arena, nullptr, url_encode(arena, path, "/:"));
    out->limit = text_starts_with(path, "manifests/") ? LIMIT_MANIFEST_SIZE : 0;
    return true;
}

bool fetcher_locate(struct fetcher *fetcher, struct arena *arena, const char *source, const char *path,
                    struct location *out, struct error *err)
{
    struct mirror mirror;
    *out = (struct location){};
    if (text_starts_with(source, REFERENCE_SCHEME))
        return locate_in_registry(fetcher, arena, source, path, &out->request, err);
    if (!mirror_find(fetcher->mirrors, source, &mirror, err))
        return false;
    bool in_python_index = (text_equal(source, "pypi") || text_starts_with(source, "pypi:")) &&
                           strchr(path, '/') && *path_name(path);
    if (mirror.is_local) {
        out->file = *path ? path_join(fetcher->ctx->arena, mirror.address, path) : mirror.address;
        if (in_python_index && !file_exists(out->file)) /* a flat folder of wheels */
            out->file = path_join(fetcher->ctx->arena, mirror.address, path_name(path));
        return true;
    }
    out->request.url = url_append(arena, mirror.address, path);
    return !in_python_index ||
           follow_project_page(fetcher, arena, mirror.address, path, &out->request.url, err);
}

bool fetch_size(struct fetcher *fetcher, const char *source, const char *path, uint64_t *size,
                struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct location location;
    if (!fetcher_locate(fetcher, arena, source, path, &location, err))
        return false;
    if (location.file) {
        struct stat status;
        if (stat(location.file, &status) != 0)
            return error_errno(err, errno, "cannot open `%s`", location.file);
        *size = (uint64_t)status.st_size;
        return true;
    }
    location.request.method = "HEAD";
    struct http_response response;
    if (!http_send(fetcher->http, arena, &location.request, &response, err))
        return false;
    const char *length = response.status == 200 ? map_get(&response.headers, "content-length") : nullptr;
    *size = length ? strtoull(length, nullptr, 10) : 0;
    return response.status != 404 || http_expect_success(&location.request, &response, err);
}
