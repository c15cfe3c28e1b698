/* What every check of the audit looks at, and how it reports. */
#pragma once

#include "audit/audit.h"
#include "format/elf.h"
#include "recipe/catalog.h"

/* How much a file matters to the image's purpose. Roles are audited in this order. */
enum role {
    ROLE_PROGRAM,   /* Python, nvcc, the shell and what the image starts */
    ROLE_FRAMEWORK, /* what `import torch` and the like always load */
    ROLE_CUDA,      /* one of NVIDIA's main libraries */
    ROLE_EXTENSION, /* what importing a package that is compiled against torch loads */
    ROLE_OWN,       /* from the recipe's `files` */
    ROLE_OTHER,
    ROLE_OPTIONAL, /* tools, plug-ins, and libraries for only some GPUs */
    ROLE_INERT,    /* never meant to load: stubs, sysroots, package caches */
};

/* An ELF file. */
struct object {
    const char *path; /* absolute, with no link in it */
    const char *name; /* its soname, or else its file name */
    uint64_t size;
    struct elf_facts facts;
    enum role role;
    const char *site_packages; /* the folder of that name that it is in, or null */

    /* Set by the loading check. */
    bool is_reached;                   /* some process loads it */
    const struct object *needed_first; /* the first essential file whose process loads it */
};

struct objects {
    struct object **items;
    size_t len, cap;
};

struct audit {
    struct arena *arena;
    const struct catalog *catalog;
    const struct image *image;
    const struct tree *tree;

    const char *driver;                    /* the oldest to run on; null if nothing tells */
    const struct toolkit_release *toolkit; /* Null if nothing tells */
    bool compat;
    struct strv gpus; /* capabilities; empty for no constraint */
    struct strv accept;
    struct strv own_paths; /* of the recipe's `files`, absolute */

    struct objects objects; /* by path */
    struct map by_path;     /* a node's path → its object */
    struct map ld_cache;
    struct strv ld_folders; /* that ld.so.conf.d names */
};

enum severity {
    SEVERITY_NOTE,
    SEVERITY_ADVICE,
    SEVERITY_ERROR
};

struct finding {
    enum severity severity;
    const char *kind, *subject; /* its ID is "kind:subject" */
    const char *file, *message, *hint;
};

struct check {
    const char *detail;  /* what to say if it passes */
    const char *skipped; /* the reason, if it could not be made */
    json_t *extra;       /* further members of its result */
    VEC(struct finding) findings;
};

#define check_report(audit, check, ...)                                                                      \
    vec_push((audit)->arena, &(check)->findings, (struct finding){__VA_ARGS__})

/* Fills in all that follows `tree`. */
bool audit_prepare(struct audit *audit, const struct audit_options *options, struct error *err);
/* A new reference. Names in an image may hold any bytes, so what is not plain text is escaped. */
json_t *audit_json_text(const struct audit *audit, const char *text);

/* Fills in `objects` and `by_path`. */
void audit_find_objects(struct audit *audit);
/* Follows links. Null if there is no ELF file there. */
struct object *audit_object(const struct audit *audit, const char *path);
/* As a shell in the image would find it; null if it would not. */
const struct node *audit_program(const struct audit *audit, const char *name);
/* The Python that imports from that folder, or null. */
struct object *audit_python(const struct audit *audit, const char *site_packages);
/* Whether the host's driver supplies a library of that name. */
bool is_driver_library(const char *name);
/* Whether it is a Python module that importing its package is likely to load. */
bool object_is_main_module(const struct object *object);
/* Whether it has kernels, or is or needs a CUDA library. */
bool object_uses_cuda(const struct object *object);

/* The checks. Later ones use what the loading check has marked. */
void check_loading(const struct audit *audit, struct check *check);
void check_driver(const struct audit *audit, struct check *check);
void check_device_code(const struct audit *audit, struct check *check);
void check_copies(const struct audit *audit, struct check *check);
void check_run_time(const struct audit *audit, struct check *check);
