/* Where a source is on this host. Locks name sources, so that one lock works behind any mirror:
 *
 *   conda:CHANNEL, debian, debian-security, debian-snapshot, ubuntu, ubuntu-ports, ubuntu-snapshot, pypi,
 *   nvidia-redist, nvidia-legacy
 *   conda:PLACE, pypi:PLACE, or PLACE alone: a scrubbed URL, or a path that is relative to the recipe
 *   docker://HOST/NAME, with the paths "manifests/TAG", "manifests/sha256:HEX" and "blobs/sha256:HEX"
 *   registry:HOST/NAME, only to ask mirror_find_chosen for another docker://HOST/NAME to use instead
 *
 * A name's address comes from CUDABOX_MIRROR_*, cudabox's config file, the host's own package client or a
 * built-in public mirror, in that order. Any thread may call. */
#pragma once

#include "base/context.h"
#include "recipe/recipe.h"

struct mirrors;

struct mirror {
    const char *source;
    const char *address; /* a URL with its credentials, or an absolute path: never show or store it */
    const char *shown;   /* the same without credentials */
    const char *origin;  /* for people: "CUDABOX_MIRROR_CONDA", "apt", "built-in"… */
    bool is_local;
};

/* Reads nothing yet. `recipe` may be null. */
struct mirrors *mirrors_open(struct context *ctx, const struct recipe *recipe);
/* Remembers the credentials of the URLs in `text`, as it does the recipe's, for sources that lack them. */
void mirrors_lend(struct mirrors *mirrors, const char *text);

/* May ask the host's client, whose answer is cached until its settings change. */
bool mirror_find(struct mirrors *mirrors, const char *source, struct mirror *out, struct error *err);
/* The same, but only if the user has said where the source is, so no client is asked. Otherwise
 * `out->address` is null. */
bool mirror_find_chosen(struct mirrors *mirrors, const char *source, struct mirror *out, struct error *err);

struct snapshot_place {
    const char *source, *folder;
};

/* Where the distribution's snapshot service has one of its archives as it was at `time`. */
struct snapshot_place mirror_snapshot(struct arena *arena, const char *source, const char *time);

/* A name's built-in address, which is the same on every host. Null if it has none. */
const char *mirror_public(const char *source);

/* For `lock` and `probe`: [{"source", "address", "from"}], without credentials, for each of `sources` that
 * has an address. Null stands for the usual ones. The result belongs to the context's arena. */
json_t *mirrors_report(struct mirrors *mirrors, const struct strv *sources);
