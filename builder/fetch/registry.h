/* One repository of an OCI registry: its address, and logging in. TLS is verified; plain HTTP is only for
 * loopback and for the hosts in CUDABOX_PLAIN_HTTP. Any thread may call. */
#pragma once

#include "fetch/http.h"
#include "fetch/reference.h"

#define OCI_INDEX_TYPE "application/vnd.oci.image.index.v1+json"
#define OCI_MANIFEST_TYPE "application/vnd.oci.image.manifest.v1+json"

struct registry;

/* `actions` is "pull" or "pull,push". `also_pull` is another repository there to mount from, or null. Lasts
 * as long as the context. */
bool registry_open(struct context *ctx, struct http *http, const struct reference *reference,
                   const char *actions, const char *also_pull, struct registry **out, struct error *err);

/* A request for `path` in the repository, such as "manifests/latest", that logs in whenever it is asked to.
 */
struct http_request registry_request(struct registry *registry, struct arena *arena, const char *method,
                                     const char *path);
/* The same for the Location of a response. Another host gets no credential. */
bool registry_request_location(struct registry *registry, struct arena *arena, const char *method,
                               const struct http_response *response, struct http_request *out,
                               struct error *err);
/* As http_expect_success, with the registry's own words and what to do about a refusal. */
bool registry_expect_success(struct registry *registry, const struct http_response *response,
                             struct error *err);

/* A parameter of a WWW-Authenticate header, or null. */
const char *registry_challenge_value(struct arena *arena, const char *challenge, const char *name);

/* The cache remembers a repository that has a blob, so that a push to another one on that host can mount it.
 */
void registry_remember_blob(struct context *ctx, const struct reference *reference,
                            const struct sha256 *blob);
/* Null if none is known. */
const char *registry_recall_blob(struct context *ctx, const char *host, const struct sha256 *blob);
