/* Paths as text. Nothing here touches the file system. */
#pragma once

#include "base/arena.h"

/* `name` itself if it is absolute or `folder` is empty. */
const char *path_join(struct arena *arena, const char *folder, const char *name);
/* "a/b" for "a/b/c", "/" for "/a", and "" for "a". */
const char *path_parent(struct arena *arena, const char *path);
const char *path_name(const char *path);
/* The form that paths inside an image have: no leading, trailing or doubled slash and no ".". The root is "".
 * Null if the path has a ".." in it. */
const char *path_in_image(struct arena *arena, const char *path);
/* Whether `path` is `folder` or lies below it. */
bool path_is_within(const char *path, const char *folder);
/* What a symbolic link at `link` must hold to reach `target`. Both are paths inside an image. */
const char *path_relative(struct arena *arena, const char *link, const char *target);
