/* The recipe's `pip`: lines in the syntax of a requirements file, and the files that they include. */
#pragma once

#include "base/sha256.h"
#include "recipe/recipe.h"

/* Source code that a requirement points at. */
struct pip_source {
    enum {
        SOURCE_ARCHIVE,
        SOURCE_FOLDER,
        SOURCE_GIT,
    } kind;
    const char *location;                    /* a path or URL as typed, without what follows */
    const char *ref, *subdirectory, *sha256; /* Null if not given */
    const char *extras, *marker;             /* "[a,b]" and "; os_name == 'posix'", or "" */
    bool editable;
};

struct pip_requirements {
    const struct recipe *recipe;
    struct strv specs; /* for an index, or wheels by their URLs */
    struct strv constraints;
    VEC(struct pip_source) sources;
    struct map hashes; /* name → struct strv of the digests that its file may have */

    const char *index; /* Null for PyPI */
    struct strv extra_indexes, find_links;
    bool no_index;
    struct strv options; /* that pip and uv have in common */
    struct strv places;  /* every index, link, file and folder, as typed */

    struct strv files; /* the -r and -c files, as paths on the host */
    struct strv lines; /* all that was read, without credentials */
};

bool pip_requirements_read(struct arena *arena, const struct recipe *recipe, struct pip_requirements *out,
                           struct error *err);
/* Adds one more requirement. */
bool pip_requirements_add(struct arena *arena, struct pip_requirements *requirements, const char *line,
                          struct error *err);
/* Mixes in what the recipe itself does not show: the included files, and local packages' descriptions. */
struct sha256 pip_requirements_digest(struct arena *arena, const struct pip_requirements *requirements,
                                      const struct sha256 *request);

/* The path on the host of a place that is a path or a file: URL, and otherwise null. */
const char *pip_local_path(struct arena *arena, const struct recipe *recipe, const char *place);
/* Any place as a URL. */
const char *pip_url(struct arena *arena, const struct recipe *recipe, const char *place);
