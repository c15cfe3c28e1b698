/* The lock: the target and every package of an image, with all that a build needs and no host or credential.
 */
#pragma once

#include "base/sha256.h"
#include "recipe/recipe.h"

#define LOCK_FORMAT 1
#define LOCK_SUFFIX ".lock.json"

/* What the image is for. */
struct target {
    const char *arch;    /* "amd64" or "arm64" */
    const char *base;    /* "slim", "debian:12", "docker://REF@sha256:…" */
    const char *driver;  /* the floor: "535" or "575.51.03" */
    const char *toolkit; /* major.minor */
    const char *cudnn;   /* major.minor.patch in a lock; null for none */
    bool compat;
    struct strv gpus;       /* compute capabilities such as "9.0", ascending; empty for no constraint */
    struct strv components; /* sorted */
};

/* In the order of installation. */
enum package_kind {
    PACKAGE_DEB,
    PACKAGE_CONDA,
    PACKAGE_NVIDIA,
    PACKAGE_WHEEL,
    PACKAGE_PYTHON_SOURCE
};

struct package {
    enum package_kind kind;
    const char *source; /* "conda:conda-forge", "debian", "debian-security", "pypi", "nvidia-redist"… */
    const char *name, *version, *build; /* `build` is "" where the format has none */
    const char *path;                   /* relative to the source: "linux-64/zlib-1.3.1-h4ab18f5_1.conda" */
    struct sha256 sha256;
    uint64_t size;
    /* The lock's other keys for this package, in the format's own terms. Never null. All kinds use "depends"
     * (a list, each item starting with a package's name) and "license". conda adds the rest of its repodata
     * record. */
    json_t *details;
};

struct packages {
    struct package *items;
    size_t len, cap;
};

struct lock {
    struct sha256 request; /* of the recipe's keys that steer resolving: when it differs, the lock is stale */
    struct target target;
    struct packages packages; /* sorted by kind, then name */
    /* Locked like the others, but used only while building and not part of the image. */
    struct packages build_packages;
};

/* What `request` must be for this recipe. Only its meaning counts: not the order of keys, letter case, `env`…
 */
struct sha256 lock_request(const struct recipe *recipe);
/* "deb", "conda", "nvidia", "wheel" or "python-source". */
const char *package_kind_name(enum package_kind kind);

/* A new reference, and the reverse, which checks every field. */
json_t *target_to_json(const struct target *target);
bool target_from_json(struct arena *arena, const json_t *object, struct target *out, struct error *err);

/* X.lock.json for X.json. */
const char *lock_path(struct arena *arena, const char *recipe_path);
/* ERROR_NOT_FOUND if there is no such file. */
bool lock_load(struct arena *arena, const char *path, struct lock *out, struct error *err);
bool lock_parse(struct arena *arena, const char *name, struct bytes text, struct lock *out,
                struct error *err);
/* The file's exact text. It depends only on the lock's content. */
const char *lock_format(struct arena *arena, const struct lock *lock);
void lock_sort(struct lock *lock);
/* Null if absent. */
const struct package *lock_find(const struct lock *lock, enum package_kind kind, const char *name);
