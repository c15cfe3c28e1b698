/* What a working folder holds, less what is ignored. Both ends of a connection list theirs by the same rules.
 */
#pragma once

#include "base/map.h"
#include "remote/wire.h"

#include <sys/stat.h>

/* A stamp changes whenever its file or link does. */
enum {
    STAMP_MISSING,
    STAMP_FOLDER,
    STAMP_UNKNOWN, /* equal to that of no file */
};
uint64_t stamp_of(const struct stat *status);
uint64_t stamp_at(const char *path);

struct item {
    const char *path; /* relative to the working folder */
    uint64_t stamp, size;
    uint64_t time; /* of its last change, in nanoseconds */
};

struct listing {
    struct map items;    /* by path; a folder comes before what it holds */
    struct map left_out; /* ignored paths, without what is below them */
};

/* What decides about a folder's files besides the .gitignore files in it. */
struct listing_rules {
    const char *place;     /* the folder's path in its git work tree; "" if there is none */
    struct strv inherited; /* pairs of a folder in that tree and the text of its rules */
    struct strv wanted;    /* patterns for what is listed even if it is ignored */
};

struct listing_rules listing_rules_for(struct arena *arena, const char *folder, const struct strv *wanted);
/* Never lists .git or special files. cudabox's caches, images, bundles and environments count as ignored. */
bool listing_scan(struct arena *arena, const char *folder, const struct listing_rules *rules,
                  struct listing *out, struct error *err);
/* Whether a listing can have this path, which also means that it stays inside the folder. */
bool listing_admits(const char *path);

void listing_rules_pack(struct buf *out, const struct listing_rules *rules);
struct listing_rules listing_rules_unpack(struct arena *arena, struct unpack *in);
void listing_pack(struct buf *out, const struct listing *listing);
bool listing_unpack(struct arena *arena, struct unpack *in, struct listing *out, struct error *err);
