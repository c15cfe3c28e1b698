/* The cache folder. `downloads/` holds all that came from the network; the other sections can be made again
 * offline. Entries are named by a key, appear whole, and never change, so processes share it freely.
 * An entry's access time is when it was last used, which is what pruning goes by. */
#pragma once

#include "base/sha256.h"

struct cache;

/* $CUDABOX_CACHE, else the XDG cache folder. Nothing is created until it is needed. */
bool cache_open(struct arena *arena, struct cache **out, struct error *err);
const char *cache_root(const struct cache *cache);
/* Keeps `cache prune` away until the arena is freed. Call it before reading or writing entries. */
bool cache_hold(struct cache *cache, struct error *err);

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
