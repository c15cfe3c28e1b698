/* Debian's versions, and the relations between packages that name them. */
#pragma once

#include "base/vec.h"

/* As deb-version(7) orders them. The sign is as for strcmp. */
int apt_version_compare(const char *a, const char *b);

/* Which side of a relation's version is accepted. */
enum {
    APT_EARLIER = 1,
    APT_EQUAL = 2,
    APT_LATER = 4,
};

/* "libc6:any (>= 2.34)" */
struct apt_relation {
    const char *name;
    const char *arch;    /* Null unless it names one architecture */
    const char *version; /* Null for any */
    unsigned accepts;
};

/* Also reads what apt-get takes, "git=1:2.39.*", where the version is a shell pattern. */
bool apt_relation_parse(struct arena *arena, const char *text, struct apt_relation *out);
/* `version` is null for a name that is provided with none, which meets only a relation with none. */
bool apt_relation_accepts(const struct apt_relation *relation, const char *version);
/* The trimmed items of a list such as a Depends field, which may be null. */
struct strv apt_split(struct arena *arena, const char *list, const char *separator);
