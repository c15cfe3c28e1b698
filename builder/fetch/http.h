/* HTTP on libcurl. Calls block, and any thread may make them: parallel transfers are jobs of a pool of their
 * own. Proxies, certificate variables and .netrc apply as they do for curl. Errors hold no credential. */
#pragma once

#include "base/context.h"
#include "base/map.h"

#include <stdatomic.h>

enum {
    HTTP_PARALLEL = 8
};

struct http;

/* Keeps connections for reuse until the context's arena is freed. */
struct http *http_open(struct context *ctx);

/* What transfers that run side by side share. */
struct progress {
    const char *verb;
    uint64_t total; /* 0 if unknown */
    _Atomic uint64_t done;
    atomic_bool abandoned; /* once set, they fail as interrupted */
    struct pool *watched;  /* they also do once a job of this pool has failed; may be null */
};

bool progress_check(struct progress *progress, struct error *err);

struct http_response {
    long status;        /* 0 if none came */
    struct map headers; /* by lower-case name; repeated ones are joined with commas */
    const char *url;    /* after redirects */
    struct bytes body;  /* followed by a NUL; empty if it went to the request's sink */
    bool transient;     /* the failure or status may be gone at another try */
    bool stalled;       /* it failed because nothing moved for http_patience() */
};

/* For servers that say how to log in when they refuse a request. */
struct http_login {
    /* The value of the Authorization header, or null. It lasts, and is another pointer once it is renewed. */
    const char *(*current)(struct http_login *self);
    /* After a 401 to `refused`. The request is then made again, if `current` has changed. */
    bool (*renew)(struct http_login *self, const char *refused, const struct http_response *response,
                  struct error *err);
    /* Fills `err` for a status that is not 2xx. */
    bool (*explain)(struct http_login *self, const struct http_response *response, struct error *err);
};

struct http_request {
    const char *method; /* Null for GET */
    const char *url;
    struct strv headers;      /* "Name: value". Authorization does not follow a redirect to another host */
    struct http_login *login; /* may be null */
    bool is_private;          /* the body is a secret, so no redirect is followed */
    bool compressible;        /* let the server compress the transfer */

    struct bytes body;     /* for POST, PUT and PATCH: these bytes, */
    const char *body_file; /* or this file's */
    uint64_t body_file_size;

    /* Takes the body of a 2xx response, up to `limit` bytes. With `skip`, the body is asked for from that
     * offset, and the sink gets only what follows it even from a server that ignores ranges. */
    struct writer *sink;
    uint64_t skip, limit;
    struct progress *progress; /* counts a sink's or file's bytes; may be null */
};

/* The seconds for which a transfer may stand still: $CUDABOX_TIMEOUT, or 30. */
double http_patience(void);
/* The file of certificate authorities that the environment names, or null. */
const char *http_authorities(void);

/* One try. Any status counts as success. Results are in `arena`. */
bool http_try(struct http *http, struct arena *arena, const struct http_request *request,
              struct http_response *out, struct error *err);
/* After a failed try: if it is worth another, clears `err`, waits as long as is polite and returns true.
 * `failures` counts from 0. */
bool http_back_off(const struct http_request *request, const struct http_response *response,
                   unsigned *failures, struct error *err);
/* Tries until the outcome is not transient. A sink is resumed, so its content must not change. */
bool http_send(struct http *http, struct arena *arena, const struct http_request *request,
               struct http_response *out, struct error *err);

/* Fails unless the status is 2xx; 404 and 410 are ERROR_NOT_FOUND. */
bool http_expect_success(const struct http_request *request, const struct http_response *response,
                         struct error *err);

/* A link on the page at `base` as a full URL, or null. It has the base's credentials only on the same host.
 */
const char *http_resolve(struct arena *arena, const char *base, const char *link);
/* "scheme://host:port", or null. */
const char *http_origin(struct arena *arena, const char *url);
