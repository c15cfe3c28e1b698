/* The cache folder. Sections under `downloads/` hold all that came from the network; the others are under
 * `derived/`, and can be made again offline. Entries are named by a SHA-256, appear whole, and never change,
 * so processes share it freely. An entry's access time is when it was last used, which is what pruning goes
 * by. */
#pragma once

#include "base/sha256.h"

#define CACHE_DOWNLOADS "downloads"
#define CACHE_DERIVED "derived"

struct cache;

/* $CUDABOX_CACHE, else the XDG cache folder. Nothing is created until it is needed. */
bool cache_open(struct arena *arena, struct cache **out, struct error *err);
/* A cache that has only this one's downloads. The rest is removed with the arena. */
bool cache_afresh(struct cache *cache, struct cache **out, struct error *err);
const char *cache_root(const struct cache *cache);
/* Keeps `cache prune` away until the arena is freed. Call it before reading or writing entries. */
bool cache_hold(struct cache *cache, struct error *err);
/* Whether cache_hold has taken it. */
bool cache_is_used(const struct cache *cache);
/* These keep every other command away instead. The first waits for them; the second fails if any is there,
 * and then no longer holds the cache at all. */
bool cache_hold_alone(struct cache *cache, struct error *err);
bool cache_try_alone(struct cache *cache);
/* Fails, saying how to move the cache, unless that much is free on its disk. */
bool cache_check_space(const struct cache *cache, uint64_t needed, struct error *err);

/* The absolute path of `name` in `section`. */
const char *cache_path(const struct cache *cache, const char *section, const char *name);
/* Marks an entry (a file or a folder) as used now, and returns whether it exists. */
bool cache_touch(const char *path);

/* Small records with a checksum. A missing or damaged one is simply not found. */
bool cache_get(const struct cache *cache, const char *section, const struct sha256 *key, struct bytes *out);
bool cache_put(const struct cache *cache, const char *section, const struct sha256 *key, struct bytes record,
               struct error *err);

/* Whether the file at `path` has this digest. It is hashed only if its stamp has changed since the last time
 * that it was hashed or vouched for. */
bool cache_verify(const struct cache *cache, const char *path, const struct sha256 *digest);
/* For a file that the caller has just hashed while writing it. */
bool cache_vouch(const struct cache *cache, const char *path, const struct sha256 *digest, struct error *err);

/* A new empty folder in the cache, removed with the arena unless it has been renamed. */
bool cache_scratch(const struct cache *cache, struct arena *arena, const char **folder, struct error *err);
