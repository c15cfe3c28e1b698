/* What cudabox knows of toolkits, drivers, GPUs, cuDNN and bases, from the tables in images/.
 *
 * Compute capabilities are text such as "9.0", and compare with version.h like every version here. A release
 * newer than the tables is taken to be like the newest in them, so that it still builds. */
#pragma once

#include "base/vec.h"
#include "recipe/version.h"

struct toolkit_release {
    const char *version;      /* major.minor */
    const char *driver;       /* the paired driver: the oldest that supports all of this release */
    const char *floor;        /* the oldest driver that runs its native code */
    const char *compat_floor; /* the same through forward compatibility; null if it has none */
    const char *ptx;          /* the PTX version that it writes; null if it is newer than the tables */
    const char *gcc;          /* the newest major version of GCC that its nvcc accepts */
    const char
        *glibc_below; /* its nvcc fails on the headers of this glibc and later; null if none is known */
    struct strv capabilities; /* what its nvcc compiles for, ascending */
    struct strv common;       /* those of them that most GPUs have */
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

/* cuDNN releases from `from` up to but not including `below` (null for no end). */
struct cudnn_range {
    const char *from, *below;
    const char *toolkit_from, *toolkit_below;       /* the toolkits that they are built for */
    const char *capability_from, *capability_below; /* the GPUs that they run on */
};

/* The GPUs of one compute capability. */
struct gpu_class {
    const char *capability;
    const char *toolkit_from, *toolkit_below; /* the toolkits that compile for it; null for no end */
    const char *last_driver;                  /* the last branch that supports it; null while all do */
    bool is_common;                           /* compiled for when a recipe names no GPU */
    bool is_arm_only;                         /* on one chip with an Arm processor */
    struct strv products, consumer;           /* `consumer` has the GeForce and Titan cards */
};

struct catalog {
    struct arena *arena;
    VEC(struct toolkit_release) toolkits; /* oldest first */
    VEC(struct cudnn_range) cudnn;        /* oldest first */
    VEC(struct base_release) bases;
    VEC(struct gpu_class) gpus; /* ascending */
    const char *newest_cudnn;
};

/* Takes well under a millisecond. */
const struct catalog *catalog_load(struct arena *arena);

/* By the major.minor of `version`. Null if there never was such a release. */
const struct toolkit_release *catalog_toolkit(const struct catalog *catalog, const char *version);
/* The newest toolkit that `driver` fully supports: its version is the highest CUDA that the driver reports,
 * and its `ptx` the newest PTX that the driver compiles. A bare branch such as "535" stands for every release
 * of that branch. Null if the driver is older than all. */
const struct toolkit_release *catalog_driver_toolkit(const struct catalog *catalog, const char *driver);
/* Whether `driver`, which may be a bare branch, is `needed` or newer. */
bool driver_meets(const char *driver, const char *needed);
/* Whether the toolkit's native code runs on that GPU. */
bool toolkit_covers(const struct toolkit_release *toolkit, const char *capability);
/* Whether a GCC that its nvcc accepts is still packaged. */
bool toolkit_has_host_compiler(const struct toolkit_release *toolkit);
/* What to compile for, ascending: for each of `gpus` the nearest capability that this nvcc knows, or with no
 * `gpus` the common ones of its range. CUDAARCHS and TORCH_CUDA_ARCH_LIST are spellings of this list. */
struct strv toolkit_architectures(struct arena *arena, const struct toolkit_release *toolkit,
                                  const struct strv *gpus);

/* The capability of a product ("h100", "NVIDIA GeForce RTX 4090"), of "sm_90" or of "9.0". Null if unknown.
 */
const char *catalog_capability(const struct catalog *catalog, const char *gpu);
/* The product as the tables spell it, or else the capability. Null if unknown. */
const char *catalog_gpu_name(const struct catalog *catalog, const char *gpu);
/* The capabilities of known GPUs, ascending and each once. */
struct strv catalog_capabilities(const struct catalog *catalog, const struct strv *gpus);
/* Null if the tables have no such capability. */
const struct gpu_class *catalog_gpu_class(const struct catalog *catalog, const char *capability);
/* Every product's name, to suggest from. */
struct strv catalog_all_products(const struct catalog *catalog);
/* Whether the product can use the forward-compatibility driver. False for GeForce and Titan cards. */
bool catalog_is_datacenter(const struct catalog *catalog, const char *gpu);
/* "sm_90" for "9.0". */
const char *capability_sm(struct arena *arena, const char *capability);

/* Null for anyone's image: docker://REF and oci:DIR. */
const struct base_release *catalog_base(const struct catalog *catalog, const char *name);
