/* What cudabox knows of toolkits, drivers, GPUs, cuDNN and bases, from the tables in images/.
 *
 * Compute capabilities are text such as "9.0", and compare with version.h like every version here. A release
 * newer than the tables is taken to be like the newest in them, so that it still builds. */
#pragma once

#include "base/vec.h"
#include "recipe/version.h"

struct toolkit_release {
    const char *version; /* major.minor */
    const char *driver;  /* the paired driver: the oldest that supports all of this release */
    const char *floor;   /* the oldest driver that runs its native code */
    const char *ptx;     /* the PTX version that it writes; NULL if it is newer than the tables */
    const char *gcc;     /* the newest major version of GCC that its nvcc accepts */
    const char
        *glibc_below; /* its nvcc fails on the headers of this glibc and later; NULL if none is known */
    struct strv capabilities; /* what its nvcc compiles for, ascending */
    bool is_guess;            /* newer than the tables */
};

struct base_release {
    const char *name;         /* as in a recipe: "slim", "ubuntu:24.04" */
    const char *distribution; /* "debian" or "ubuntu" */
    const char *version;      /* "12" */
    const char *suite;        /* "bookworm" */
    const char *glibc;
    const char *gcc; /* the major version of its default compiler */
};

/* cuDNN releases from `from` up to but not including `below` (NULL for no end). */
struct cudnn_range {
    const char *from, *below;
    const char *toolkit_from, *toolkit_below;       /* the toolkits that they are built for */
    const char *capability_from, *capability_below; /* the GPUs that they run on */
};

struct catalog {
    struct arena *arena;
    VEC(struct toolkit_release) toolkits; /* oldest first */
    VEC(struct cudnn_range) cudnn;        /* oldest first */
    VEC(struct base_release) bases;
    const struct json_t *gpus;
};

/* Takes well under a millisecond. */
const struct catalog *catalog_load(struct arena *arena);

/* By the major.minor of `version`. NULL if there never was such a release. */
const struct toolkit_release *catalog_toolkit(const struct catalog *catalog, const char *version);
/* The newest toolkit that `driver` fully supports: its version is the highest CUDA that the driver reports,
 * and its `ptx` the newest PTX that the driver compiles. A bare branch such as "535" stands for every release
 * of that branch. NULL if the driver is older than all. */
const struct toolkit_release *catalog_driver_toolkit(const struct catalog *catalog, const char *driver);
/* Whether `driver`, which may be a bare branch, is `needed` or newer. */
bool driver_meets(const char *driver, const char *needed);
/* Whether the toolkit's native code runs on that GPU. */
bool toolkit_covers(const struct toolkit_release *toolkit, const char *capability);
/* What to compile for, ascending: for each of `gpus` the nearest capability that this nvcc knows, or with no
 * `gpus` the common ones of its range. CUDAARCHS and TORCH_CUDA_ARCH_LIST are spellings of this list. */
struct strv toolkit_architectures(struct arena *arena, const struct toolkit_release *toolkit,
                                  const struct strv *gpus);

/* The capability of a product ("h100", "NVIDIA GeForce RTX 4090"), of "sm_90" or of "9.0". NULL if unknown.
 */
const char *catalog_capability(const struct catalog *catalog, const char *gpu);
/* The products with that capability, best known first. */
struct strv catalog_products(const struct catalog *catalog, const char *capability);
/* Every product's name, to suggest from. */
struct strv catalog_all_products(const struct catalog *catalog);
/* Whether the product can use the forward-compatibility driver. False for GeForce and Titan cards. */
bool catalog_is_datacenter(const struct catalog *catalog, const char *gpu);
/* "sm_90" for "9.0". */
const char *capability_sm(struct arena *arena, const char *capability);

/* NULL for anyone's image: docker://REF and oci:DIR. */
const struct base_release *catalog_base(const struct catalog *catalog, const char *name);
