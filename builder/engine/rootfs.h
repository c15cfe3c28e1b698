/* An image as a folder, for the engines that start from one. Its files are links into the cache. */
#pragma once

#include "image/image.h"

/* Unpacked once and shared by all runs, so nothing may be written into it. */
bool rootfs_shared(struct context *ctx, const struct image *image, const char **folder, struct error *err);
/* For programs that add mount points and links to a root. Removed when the command ends. */
bool rootfs_private(struct context *ctx, const struct image *image, const char **folder, struct error *err);

/* The file of that name in the image's output folder, if it is there and this user can mount it through FUSE.
 * Engines prefer it to a folder, because it is what will be shipped. */
const char *rootfs_shipped(struct arena *arena, const struct image *image, const char *name);

/* The real path of `path` in that folder. Null if it is missing, or if a link leads out of the folder. */
const char *rootfs_find(struct arena *arena, const char *folder, const char *path);
