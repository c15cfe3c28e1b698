/* A piece's store: a folder in the cache with each of its files under the index of its entry. Trees on disk
 * link to these. For use inside piece/. */
#pragma once

#include "piece/piece.h"

const char *store_path(const struct cache *cache, const struct piece *piece);
const char *store_name(struct arena *arena, size_t index);
/* False too if a file was edited through one of its links. Marks the store as used. */
bool store_is_intact(const struct cache *cache, const struct piece *piece);
/* Makes a full scratch folder the piece's store, unless another process has been quicker. */
bool store_publish(const struct cache *cache, const struct piece *piece, const char *scratch,
                   struct error *err);

/* Creates a file for an entry's content. Once that is written, store_close gives it its mode and time. */
bool store_create(int folder, const char *name, const struct tar_entry *entry, int *fd, struct error *err);
bool store_close(int *fd, const struct tar_entry *entry, struct error *err);
