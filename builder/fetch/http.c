#include "fetch/http.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/url.h"

#include <ctype.h>
#include <curl/curl.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    DEFAULT_PATIENCE_SECONDS = 30,
    LEAST_SIGN_OF_LIFE = KIB, /* so a trickle is a stall too */
    LEAST_HEADWAY = 64 * KIB, /* of a try, for the next to start afresh */
    SLOWEST_STORING =
        4 * MIB, /* bytes a second: a registry may hash and copy a whole layer before it answers */
    MOST_REDIRECTS = 10,
    MOST_LOGINS = 3, /* for one request: the token that another thread got may have expired too */
    MOST_HEADER_BYTES = 256 * KIB,
    TRANSFER_BUFFER = 512 * KIB,
    DEFAULT_RETRIES = 5,
    LONGEST_PAUSE_SECONDS = 60,
};

struct http {
    struct context *ctx;
    pthread_mutex_t mutex;
    atomic_bool has_stalled;
    VEC(CURL *) idle; /* each holds its open connections */
};

/* One try, as libcurl's callbacks see it. */
struct exchange {
    struct http *http;
    struct arena *arena;
    const struct http_request *request;
    struct http_response *response;
    struct error *err; /* set by a callback that stops the transfer */
    const char *authorization;
    CURL *curl;
    struct buf body;
    size_t header_bytes;
    uint64_t received, sent;
    int upload;
    curl_off_t moved; /* both ways, at the last sign of life */
    double alive_at;
};

static unsigned long setting(const char *variable, unsigned long usual)
{
    const char *chosen = getenv(variable);
    return chosen && isdigit((unsigned char)*chosen) ? strtoul(chosen, nullptr, 10) : usual;
}

double http_patience(void)
{
    return (double)(setting("CUDABOX_TIMEOUT", 0) ?: DEFAULT_PATIENCE_SECONDS);
}

const char *http_authorities(void)
{
    static const char *const variables[] = {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"};
    for (size_t i = 0; i < ARRAY_LEN(variables); i++) {
        const char *file = getenv(variables[i]);
        if (file && *file)
            return file;
    }
    return nullptr;
}

/* A query may be a signature that a redirect handed out. */
static const char *shown_url(struct arena *arena, const char *url)
{
    url = url_scrub(arena, url);
    return arena_copy(arena, url, strcspn(url, "?"));
}

static void close_connections(void *argument)
{
    struct http *http = argument;
    vec_each(curl, &http->idle)
        curl_easy_cleanup(*curl);
}

struct http *http_open(struct context *ctx)
{
    struct http *http = arena_make(ctx->arena, struct http);
    http->ctx = ctx;
    pthread_mutex_init(&http->mutex, nullptr);
    arena_defer(ctx->arena, close_connections, http);
    return http;
}

static CURL *borrow_handle(struct http *http)
{
    pthread_mutex_lock(&http->mutex); /* also guards libcurl's set-up, which the first handle causes */
    CURL *curl = http->idle.len ? http->idle.items[--http->idle.len] : memory_check(curl_easy_init());
    pthread_mutex_unlock(&http->mutex);
    return curl;
}

static void return_handle(struct http *http, CURL *curl)
{
    curl_easy_reset(curl);
    pthread_mutex_lock(&http->mutex);
    vec_push(http->ctx->arena, &http->idle, curl);
    pthread_mutex_unlock(&http->mutex);
}

bool progress_check(struct progress *progress, struct error *err)
{
    if (progress && (progress->abandoned || (progress->watched && pool_failed(progress->watched))))
        return error_set(err, ERROR_INTERRUPTED, "stopped by another failure");
    return interrupt_check(err);
}

static void count_bytes(const struct exchange *exchange, size_t len)
{
    struct progress *progress = exchange->request->progress;
    if (!progress)
        return;
    uint64_t done = atomic_fetch_add(&progress->done, len) + len;
    ui_progress(exchange->http->ctx->ui, progress->verb, progress->total ? MIN(done, progress->total) : done,
                progress->total);
}

static size_t on_header(const char *data, size_t size, size_t count, void *argument)
{
    struct exchange *exchange = argument;
    struct arena *arena = exchange->arena;
    struct map *headers = &exchange->response->headers;
    if ((exchange->header_bytes += size * count) > MOST_HEADER_BYTES) {
        error_set(exchange->err, ERROR_NETWORK, "the server's headers do not end");
        return 0;
    }
    char *line = arena_copy(arena, data, size * count), *colon = strchr(line, ':');
    if (text_starts_with(line, "HTTP/")) {
        *headers = (struct map){}; /* those of a redirect or a proxy came before */
    } else if (colon) {
        *colon = '\0';
        const char *name = text_lower(arena, line), *value = text_trim(arena, colon + 1);
        const char *earlier = map_get(headers, name);
        map_put(arena, headers, name, earlier ? arena_printf(arena, "%s, %s", earlier, value) : value);
    }
    return size * count;
}

static bool pass_to_sink(struct exchange *exchange, long status, const char *data, size_t len)
{
    const struct http_request *request = exchange->request;
    uint64_t offset = (status == 206 ? request->skip : 0) + exchange->received;
    exchange->received += len;
    if (offset + len > request->limit)
        return error_set(exchange->err, ERROR_INTEGRITY, "it is longer than %ju bytes",
                         (uintmax_t)request->limit);
    size_t known = offset < request->skip ? MIN(len, request->skip - offset) : 0;
    count_bytes(exchange, len - known);
    return writer_write(request->sink, data + known, len - known, exchange->err);
}

static size_t on_body(const char *data, size_t size, size_t count, void *argument)
{
    struct exchange *exchange = argument;
    size_t len = size * count;
    long status = 0;
    curl_easy_getinfo(exchange->curl, CURLINFO_RESPONSE_CODE, &status);
    if (exchange->request->sink && status / 100 == 2)
        return pass_to_sink(exchange, status, data, len) ? len : 0;
    if (exchange->body.len + len > LIMIT_DOCUMENT_SIZE) {
        error_set(exchange->err, ERROR_INTEGRITY, "the server's answer is too large");
        return 0;
    }
    buf_add(&exchange->body, data, len);
    return len;
}

static size_t on_upload(char *data, size_t size, size_t count, void *argument)
{
    struct exchange *exchange = argument;
    ssize_t len = pread(exchange->upload, data, size * count, (off_t)exchange->sent);
    if (len < 0) {
        error_errno(exchange->err, errno, "cannot read `%s`", exchange->request->body_file);
        return CURL_READFUNC_ABORT;
    }
    if (!len && exchange->sent < exchange->request->body_file_size) {
        error_set(exchange->err, ERROR_INTEGRITY, "`%s` is cut short", exchange->request->body_file);
        return CURL_READFUNC_ABORT;
    }
    exchange->sent += (size_t)len;
    count_bytes(exchange, (size_t)len);
    return (size_t)len;
}

static int on_rewind(void *argument, curl_off_t offset, int origin)
{
    ((struct exchange *)argument)->sent = (uint64_t)offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static int on_tick(void *argument, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent)
{
    (void)to_get;
    struct exchange *exchange = argument;
    double now = ui_clock(),
           patience = http_patience() + (sent == to_send ? (double)sent / SLOWEST_STORING : 0);
    if (got + sent >= exchange->moved + LEAST_SIGN_OF_LIFE || got + sent < exchange->moved /* a redirect */) {
        exchange->moved = got + sent;
        exchange->alive_at = now;
    }
    exchange->response->stalled = now - exchange->alive_at > patience;
    return !progress_check(exchange->request->progress, exchange->err) || exchange->response->stalled;
}

static void set_from_environment(CURL *curl, CURLoption option, const char *variable)
{
    const char *value = getenv(variable);
    if (value && *value)
        curl_easy_setopt(curl, option, value);
}

/* The static binary's libcurl knows no distribution, and each keeps its trusted certificates elsewhere. */
static void set_trusted_roots(CURL *curl)
{
    static const char *const bundles[] = {"/etc/ssl/certs/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                          "/etc/ssl/cert.pem"};
    const char *bundle = nullptr;
    curl_easy_getinfo(curl, CURLINFO_CAINFO, &bundle);
    for (size_t i = 0; !bundle && i < ARRAY_LEN(bundles); i++)
        bundle = file_exists(bundles[i]) ? bundles[i] : nullptr;
    curl_easy_setopt(curl, CURLOPT_CAINFO, http_authorities() ?: bundle);
    set_from_environment(curl, CURLOPT_CAPATH, "SSL_CERT_DIR");
}

static void set_connection(CURL *curl, const struct http_request *request)
{
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "cudabox/" CUDABOX_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR,
                     text_starts_with(request->url, "https:") ? "https" : "http,https");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, (long)!request->is_private);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    /* libcurl shares this out among the host's addresses. */
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)http_patience());
    /* Each transfer has a connection to itself, where HTTP/2 only adds flow control and copies. */
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)TRANSFER_BUFFER);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)TRANSFER_BUFFER);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, request->compressible ? "" : nullptr);
    curl_easy_setopt(curl, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
    set_from_environment(curl, CURLOPT_NETRC_FILE, "NETRC");
    set_trusted_roots(curl);
}

static void set_method(CURL *curl, const struct http_request *request)
{
    if (text_equal(request->method, "HEAD")) {
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    } else if (request->body_file) {
        curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->body_file_size);
    } else if (request->method) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body.len ? (const char *)request->body.data : "");
        curl_easy_setopt(curl, CURLOPT_POSTREDIR, (long)CURL_REDIR_POST_ALL);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
}

static void set_callbacks(CURL *curl, struct exchange *exchange)
{
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, (curl_write_callback)on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, (curl_write_callback)on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_upload);
    curl_easy_setopt(curl, CURLOPT_READDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, on_rewind);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, exchange);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

static bool is_transient_fault(CURLcode code)
{
    switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_ABORTED_BY_CALLBACK: /* it stalled */
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_SSL_CONNECT_ERROR:
        return true;
    default:
        return false;
    }
}

static bool is_transient_status(long status)
{
    return status == 408 || status == 429 || status == 499 || status == 500 ||
           (status >= 502 && status <= 504) || status == 522;
}

static bool explain_fault(const struct exchange *exchange, CURLcode code, const char *detail,
                          struct error *err)
{
    exchange->response->transient = is_transient_fault(code);
    exchange->response->stalled |= code == CURLE_OPERATION_TIMEDOUT;
    if (exchange->response->stalled) {
        error_set(err, ERROR_NETWORK, "%s has stalled: %s for %.0f s",
                  shown_url(exchange->arena, exchange->request->url),
                  exchange->moved ? "the transfer stood still" : "no answer came", http_patience());
        return error_hint(err, "check the network and the mirror, and run this again; for a slow server, set "
                               "CUDABOX_TIMEOUT to more seconds");
    }
    error_set(err, ERROR_NETWORK, "cannot reach %s: %s", shown_url(exchange->arena, exchange->request->url),
              url_scrub(exchange->arena, *detail ? detail : curl_easy_strerror(code)));
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return error_hint(err,
                          "if your site has its own certificate authority, name its file in SSL_CERT_FILE");
    if (code == CURLE_URL_MALFORMAT)
        return error_hint(err, "in a password, write `/` as %%2F, `?` as %%3F, `#` as %%23 and `@` as %%40");
    if (code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_CONNECT)
        return error_hint(err, "check the network and https_proxy; `cudabox probe` shows the mirrors in use");
    return false;
}

static bool perform(struct exchange *exchange, struct error *err)
{
    const struct http_request *request = exchange->request;
    struct http_response *response = exchange->response;
    CURL *curl = exchange->curl;
    char detail[CURL_ERROR_SIZE] = "";
    struct curl_slist *headers = nullptr;
    vec_each(header, &request->headers)
        headers = memory_check(curl_slist_append(headers, *header));
    if (exchange->authorization)
        headers = memory_check(curl_slist_append(
            headers, arena_printf(exchange->arena, "Authorization: %s", exchange->authorization)));
    if (request->skip)
        curl_easy_setopt(curl, CURLOPT_RANGE,
                         arena_printf(exchange->arena, "%ju-", (uintmax_t)request->skip));
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    set_connection(curl, request);
    set_method(curl, request);
    set_callbacks(curl, exchange);

    CURLcode code = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, (char *)nullptr);
    char *url = nullptr;
    curl_easy_getinfo(curl, CURLINFO_EFFECTIVE_URL, &url);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response->status);
    response->url = arena_strdup(exchange->arena, url ? url : request->url);
    response->body = buf_to_bytes(&exchange->body, exchange->arena);
    if (exchange->err->kind)
        return error_move(err, exchange->err);
    response->transient = is_transient_status(response->status);
    return code == CURLE_OK || explain_fault(exchange, code, detail, err);
}

static bool try_as(struct http *http, struct arena *arena, const struct http_request *request,
                   const char *authorization, struct http_response *out, struct error *err)
{
    *out = (struct http_response){};
    if (http->ctx->offline) {
        error_set(err, ERROR_NETWORK, "%s is needed, but --offline forbids the network",
                  shown_url(arena, request->url));
        return error_hint(err, "run this once without --offline");
    }
    scoped_fd int upload = -1;
    if (!progress_check(request->progress, err) ||
        (request->body_file && !file_open(request->body_file, &upload, err)))
        return false;
    scoped_error struct error stopped = {};
    struct exchange exchange = {http,
                                arena,
                                request,
                                out,
                                &stopped,
                                authorization,
                                borrow_handle(http),
                                .upload = upload,
                                .alive_at = ui_clock()};
    bool done = perform(&exchange, err);
    if (out->stalled && !atomic_exchange(&http->has_stalled, true))
        ui_step(http->ctx->ui, "Waiting", "for %s, which has stalled", http_origin(arena, request->url));
    return_handle(http, exchange.curl);
    buf_release(&exchange.body);
    return done;
}

bool http_try(struct http *http, struct arena *arena, const struct http_request *request,
              struct http_response *out, struct error *err)
{
    struct http_login *login = request->login;
    for (int logins = 0;; logins++) {
        const char *authorization = login ? login->current(login) : nullptr;
        if (!try_as(http, arena, request, authorization, out, err))
            return false;
        if (!login || out->status != 401 || logins == MOST_LOGINS)
            return true;
        if (!login->renew(login, authorization, out, err))
            return false;
        if (login->current(login) == authorization)
            return true;
    }
}

static double pause_seconds(const struct http_response *response, unsigned failures)
{
    const char *asked = map_get(&response->headers, "retry-after");
    double seconds = 0.125 * (1U << MIN(failures, 10)) * (1 + arc4random_uniform(100) / 200.0);
    if (asked) {
        char *end;
        double number = (double)strtoul(asked, &end, 10);
        seconds = MAX(seconds, *end ? difftime(curl_getdate(asked, nullptr), time(nullptr)) : number);
    }
    return MIN(seconds, LONGEST_PAUSE_SECONDS);
}

bool http_back_off(const struct http_request *request, const struct http_response *response,
                   unsigned *failures, struct error *err)
{
    *failures += response->stalled; /* which has cost the user so long that it counts twice */
    if (!response->transient || *failures >= setting("CUDABOX_RETRIES", DEFAULT_RETRIES))
        return false;
    error_clear(err);
    for (double end = ui_clock() + pause_seconds(response, (*failures)++); ui_clock() < end; usleep(20000))
        if (!progress_check(request->progress, err))
            return false;
    return true;
}

struct counter {
    struct writer writer;
    struct writer *next;
    uint64_t count;
};

static bool count_and_pass(struct writer *writer, struct bytes data, struct error *err)
{
    struct counter *self = (struct counter *)writer;
    self->count += data.len;
    return self->next->write(self->next, data, err);
}

bool http_send(struct http *http, struct arena *arena, const struct http_request *request,
               struct http_response *out, struct error *err)
{
    struct counter counter = {{.write = count_and_pass}, request->sink, request->skip};
    struct http_request next = *request;
    next.sink = request->sink ? &counter.writer : nullptr;
    for (unsigned failures = 0;; next.skip = counter.count) {
        bool answered = http_try(http, arena, &next, out, err);
        if (counter.count >=
            next.skip + LEAST_HEADWAY) /* a bad line that still delivers is worth staying on */
            failures = 0;
        if (!http_back_off(request, out, &failures, err))
            return answered && !err->kind;
    }
}

bool http_expect_success(const struct http_request *request, const struct http_response *response,
                         struct error *err)
{
    long status = response->status;
    if (status / 100 == 2)
        return true;
    if (request->login)
        return request->login->explain(request->login, response, err);
    scoped_arena struct arena *arena = arena_new();
    error_set(err, status == 404 || status == 410 ? ERROR_NOT_FOUND : ERROR_NETWORK,
              "%s answers with HTTP status %ld", shown_url(arena, request->url), status);
    if (status == 401 || status == 403)
        return error_hint(err, "if it needs a password, put that in ~/.netrc");
    return false;
}

static void release_url(CURLU **url)
{
    curl_url_cleanup(*url);
}

#define scoped_url __attribute__((cleanup(release_url)))

static const char *url_part(struct arena *arena, CURLU *url, CURLUPart which, unsigned flags)
{
    char *part = nullptr;
    const char *copy =
        curl_url_get(url, which, &part, flags) == CURLUE_OK ? arena_strdup(arena, part) : nullptr;
    curl_free(part);
    return copy;
}

static const char *origin_of(struct arena *arena, CURLU *url)
{
    const char *host = url_part(arena, url, CURLUPART_HOST, 0),
               *port = url_part(arena, url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    if (!host || !port)
        return nullptr;
    return text_lower(
        arena, arena_printf(arena, "%s://%s:%s", url_part(arena, url, CURLUPART_SCHEME, 0), host, port));
}

const char *http_origin(struct arena *arena, const char *url)
{
    scoped_url CURLU *parsed = memory_check(curl_url());
    return curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK ? origin_of(arena, parsed) : nullptr;
}

const char *http_resolve(struct arena *arena, const char *base, const char *link)
{
    scoped_url CURLU *url = memory_check(curl_url());
    if (curl_url_set(url, CURLUPART_URL, base, 0) != CURLUE_OK)
        return nullptr;
    const char *origin = origin_of(arena, url);
    const char *user = url_part(arena, url, CURLUPART_USER, 0),
               *password = url_part(arena, url, CURLUPART_PASSWORD, 0);
    if (curl_url_set(url, CURLUPART_URL, link, 0) != CURLUE_OK)
        return nullptr;
    if (user && text_equal(origin, origin_of(arena, url))) {
        curl_url_set(url, CURLUPART_USER, user, 0);
        curl_url_set(url, CURLUPART_PASSWORD, password, 0);
    }
    return url_part(arena, url, CURLUPART_URL, 0);
}
