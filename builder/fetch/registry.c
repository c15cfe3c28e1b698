#include "fetch/registry.h"

#include "base/json.h"
#include "base/text.h"
#include "base/url.h"
#include "fetch/credentials.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_QUOTE = 300
};

struct registry {
    struct http_login login;
    struct context *ctx;
    struct http *http;
    struct reference reference;
    const char *address; /* "https://host" */
    struct strv scopes;  /* the repository's own first, since some servers read only one */

    pthread_mutex_t mutex; /* for what follows */
    const char *authorization;
    struct credentials credentials;
    bool has_looked;             /* for credentials; */
    struct error lookup_failure; /* it matters only if an anonymous user is refused */
};

static bool is_loopback(struct arena *arena, const char *host)
{
    const char *name = arena_copy(arena, host, strcspn(host, ":"));
    struct in_addr address;
    return text_equal(name, "localhost") || text_starts_with(host, "[::1]") ||
           (inet_pton(AF_INET, name, &address) == 1 &&
            ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static bool is_asked_plain(struct arena *arena, const char *host)
{
    struct strv hosts = strv_split(arena, getenv("CUDABOX_PLAIN_HTTP"), ", ");
    return strv_contains(&hosts, host) || strv_contains(&hosts, arena_copy(arena, host, strcspn(host, ":")));
}

/* For addresses that the registry hands out. */
static bool check_secure(struct arena *arena, const char *url, struct error *err)
{
    const char *origin = url ? http_origin(arena, url) : nullptr;
    if (!origin)
        return error_set(err, ERROR_NETWORK, "the registry names an address that is no URL");
    const char *host = text_after(origin, "http://");
    if (!host || is_loopback(arena, host) || is_asked_plain(arena, host))
        return true;
    error_set(err, ERROR_NETWORK, "the registry points at %s, which has no TLS", origin);
    return error_hint(err, "if you trust the network between, set CUDABOX_PLAIN_HTTP=%s", host);
}

const char *registry_challenge_value(struct arena *arena, const char *challenge, const char *name)
{
    for (const char *at = challenge; *(at += strspn(at, " ,"));) {
        size_t key_len = strcspn(at, "= ,");
        bool is_wanted = key_len == strlen(name) && strncasecmp(at, name, key_len) == 0;
        at += key_len;
        if (*at != '=')
            continue;
        bool is_quoted = *++at == '"';
        scoped_buf struct buf value = {};
        for (at += is_quoted; *at && *at != (is_quoted ? '"' : ','); at++) {
            at += *at == '\\' && at[1];
            buf_add(&value, at, 1);
        }
        at += *at != '\0';
        if (is_wanted)
            return buf_to_text(&value, arena);
    }
    return nullptr;
}

static const char *parameter(struct arena *arena, const char *name, const char *value)
{
    return arena_printf(arena, "%s=%s", name, url_encode(arena, value, ""));
}

static bool exchange_identity_token(const struct registry *self, struct arena *arena, const char *realm,
                                    struct strv form, struct http_response *out, struct error *err)
{
    strv_add(arena, &form, "grant_type=refresh_token",
             parameter(arena, "scope", strv_join(arena, &self->scopes, " ")),
             parameter(arena, "refresh_token", self->credentials.identity_token));
    struct http_request request = {"POST", realm, .body = text_bytes(strv_join(arena, &form, "&")),
                                   .is_private = true};
    return http_send(self->http, arena, &request, out, err);
}

static bool ask_for_token(const struct registry *self, struct arena *arena, const char *challenge,
                          struct http_response *out, struct error *err)
{
    const char *realm = registry_challenge_value(arena, challenge, "realm");
    const char *service = registry_challenge_value(arena, challenge, "service");
    if (!check_secure(arena, realm, err))
        return false;
    const char *common = arena_printf(arena, "client_id=cudabox%s%s", service ? "&" : "",
                                      service ? parameter(arena, "service", service) : "");
    if (self->credentials.identity_token) {
        if (!exchange_identity_token(self, arena, realm, strv_split(arena, common, "&"), out, err))
            return false;
        if (out->status != 404 && out->status != 405)
            return true;
    }
    struct http_request request = {
        .url = arena_printf(arena, "%s%s%s", realm, strchr(realm, '?') ? "&" : "?", common)};
    vec_each(scope, &self->scopes)
        request.url = arena_printf(arena, "%s&%s", request.url, parameter(arena, "scope", *scope));
    if (self->credentials.basic)
        strv_add(arena, &request.headers,
                 arena_printf(arena, "Authorization: Basic %s", self->credentials.basic));
    return http_send(self->http, arena, &request, out, err);
}

static bool log_in(struct registry *self, const char *challenge, struct error *err)
{
    struct arena *lasting = self->ctx->arena;
    if (!self->has_looked)
        credentials_find(lasting, &self->reference, &self->credentials, &self->lookup_failure);
    self->has_looked = true;
    if (!strcasestr(challenge, "bearer ")) {
        if (self->credentials.basic && !self->authorization)
            self->authorization = arena_printf(lasting, "Basic %s", self->credentials.basic);
        return true;
    }
    scoped_arena struct arena *arena = arena_new();
    struct http_response response;
    if (!ask_for_token(self, arena, strcasestr(challenge, "bearer "), &response, err) ||
        !registry_expect_success(self, &response, err))
        return false;
    const json_t *answer = json_keep(arena, json_loads((const char *)response.body.data, 0, nullptr));
    const char *token = json_text(answer, "token") ?: json_text(answer, "access_token");
    if (!token || text_has_control(token))
        return error_set(err, ERROR_NETWORK, "the login service of `%s` gave no token", self->reference.host);
    self->authorization = arena_printf(lasting, "Bearer %s", token);
    return true;
}

static const char *current_authorization(struct http_login *login)
{
    struct registry *self = CONTAINER_OF(login, struct registry, login);
    pthread_mutex_lock(&self->mutex);
    const char *authorization = self->authorization;
    pthread_mutex_unlock(&self->mutex);
    return authorization;
}

static bool renew_authorization(struct http_login *login, const char *refused,
                                const struct http_response *response, struct error *err)
{
    struct registry *self = CONTAINER_OF(login, struct registry, login);
    scoped_arena struct arena *arena = arena_new();
    const char *challenge = map_get(&response->headers, "www-authenticate");
    /* A host that a redirect led to must not be able to ask for the password. */
    if (!challenge || !text_equal(http_origin(arena, response->url), http_origin(arena, self->address)))
        return true;
    pthread_mutex_lock(&self->mutex);
    bool done = self->authorization != refused /* another thread was first */ || log_in(self, challenge, err);
    pthread_mutex_unlock(&self->mutex);
    return done;
}

static bool explain_status(struct http_login *login, const struct http_response *response, struct error *err)
{
    return registry_expect_success(CONTAINER_OF(login, struct registry, login), response, err);
}

/* A registry on loopback may have TLS or not. A bad certificate is no reason to go without. */
static bool choose_address(struct registry *self, struct error *err)
{
    struct arena *arena = self->ctx->arena;
    const char *host =
        text_equal(self->reference.host, DOCKER_HUB) ? "registry-1.docker.io" : self->reference.host;
    bool is_plain = is_asked_plain(arena, host);
    struct http_response response;
    if (!is_plain && is_loopback(arena, host) &&
        !http_try(self->http, arena,
                  &(struct http_request){.url = arena_printf(arena, "https://%s/v2/", host)}, &response,
                  err)) {
        if (!response.transient || response.stalled)
            return false;
        is_plain = error_catch(err, ERROR_NETWORK);
    }
    self->address = arena_printf(arena, "%s://%s", is_plain ? "http" : "https", host);
    return true;
}

static void release(void *registry)
{
    error_clear(&((struct registry *)registry)->lookup_failure);
}

bool registry_open(struct context *ctx, struct http *http, const struct reference *reference,
                   const char *actions, const char *also_pull, struct registry **out, struct error *err)
{
    struct arena *arena = ctx->arena;
    struct registry *self = *out = arena_make(arena, struct registry);
    *self = (struct registry){
        {current_authorization, renew_authorization, explain_status}, ctx, http, *reference};
    pthread_mutex_init(&self->mutex, nullptr);
    arena_defer(arena, release, self);
    strv_add(arena, &self->scopes, arena_printf(arena, "repository:%s:%s", reference->repository, actions));
    if (also_pull)
        strv_add(arena, &self->scopes, arena_printf(arena, "repository:%s:pull", also_pull));
    return choose_address(self, err);
}

struct http_request registry_request(struct registry *registry, struct arena *arena, const char *method,
                                     const char *path)
{
    struct http_request request = {
        method, arena_printf(arena, "%s/v2/%s/%s", registry->address, registry->reference.repository, path),
        .login = &registry->login};
    if (text_starts_with(path, "manifests/"))
        strv_add(arena, &request.headers,
                 "Accept: " OCI_INDEX_TYPE ", " OCI_MANIFEST_TYPE
                 ", application/vnd.docker.distribution.manifest.list.v2+json, "
                 "application/vnd.docker.distribution.manifest.v2+json");
    return request;
}

bool registry_request_location(struct registry *registry, struct arena *arena, const char *method,
                               const struct http_response *response, struct http_request *out,
                               struct error *err)
{
    const char *location = map_get(&response->headers, "location");
    *out = (struct http_request){method, location ? http_resolve(arena, response->url, location) : nullptr};
    if (!check_secure(arena, out->url, err))
        return false;
    if (text_equal(http_origin(arena, out->url), http_origin(arena, registry->address)))
        out->login = &registry->login;
    return true;
}

static const char *complaint_in(struct arena *arena, const struct http_response *response)
{
    const json_t *body = json_keep(arena, json_loads((const char *)response->body.data, 0, nullptr));
    const char *message = json_text(json_array_get(json_object_get(body, "errors"), 0), "message");
    return message && !text_has_control(message) ? arena_printf(arena, ": %.*s", LONGEST_QUOTE, message) : "";
}

static bool explain_refusal(const struct registry *self, struct error *err)
{
    const char *host = self->reference.host;
    if (self->lookup_failure.kind)
        return error_hint(err, "no credentials could be read: %s", self->lookup_failure.cause);
    if (self->credentials.basic || self->credentials.identity_token)
        return error_hint(
            err,
            "the credentials came from `%s`; check the image's name, or renew them with `docker login %s`",
            self->credentials.origin, host);
    return error_hint(err, "check the image's name, or log in with `docker login %s` or `podman login %s`",
                      host, host);
}

bool registry_expect_success(struct registry *registry, const struct http_response *response,
                             struct error *err)
{
    long status = response->status;
    if (status / 100 == 2)
        return true;
    scoped_arena struct arena *arena = arena_new();
    error_set(err, status == 404 ? ERROR_NOT_FOUND : ERROR_NETWORK, "`%s` answers with HTTP status %ld%s",
              registry->reference.host, status, complaint_in(arena, response));
    return (status == 401 || status == 403) && explain_refusal(registry, err);
}

static struct sha256 blob_key(struct context *ctx, const char *host, const struct sha256 *blob)
{
    return sha256_of(text_bytes(arena_printf(ctx->arena, "%s %s", host, blob->hex)));
}

void registry_remember_blob(struct context *ctx, const struct reference *reference, const struct sha256 *blob)
{
    scoped_error struct error only_a_shortcut = {};
    struct sha256 key = blob_key(ctx, reference->host, blob);
    cache_put(ctx->cache, "mounts", &key, text_bytes(reference->repository), &only_a_shortcut);
}

const char *registry_recall_blob(struct context *ctx, const char *host, const struct sha256 *blob)
{
    struct sha256 key = blob_key(ctx, host, blob);
    struct bytes repository;
    return cache_get(ctx->cache, "mounts", &key, &repository)
               ? arena_copy(ctx->arena, repository.data, repository.len)
               : nullptr;
}
