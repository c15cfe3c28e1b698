/* Opens whichever version of a shared library the image has, and calls it with no header of its own.
 *
 * The lists in api/ declare each library: F(name, parameters...) for a function that returns a status, and
 * C(name, value) for a constant. A library is a struct that begins with a `struct library`:
 *
 *     struct cufft { struct library library; CUFFT_FUNCTIONS(API_POINTER) };
 *     static const struct library_spec spec = {.stem = "libcufft", .functions = CUFFT_FUNCTIONS(API_NAME)};
 *
 * A function that this version lacks stays null. */
#pragma once

#include "trial.h"

#include <stdint.h>

#define API_POINTER(name, ...) int (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
#define API_NAME(name, ...) #name " "
#define API_CONSTANT(name, value) name = (value),

struct library {
    struct trial *trial;
    void *handle;
    const char *path;
    char version[48]; /* empty unless the spec has `get_property` */
    const char *(*status_name)(int status);
    /* Fails the trial for a status other than 0. library_open sets a plain one. */
    bool (*refused)(const struct library *library, const char *function, int status);
};

struct library_spec {
    const char *stem;
    const char *functions;
    const char *status_name;  /* its function that names a status, if it has one */
    const char *get_property; /* its function that gives the parts of its version, if it has one */
};

/* Skips the trial if the loader finds no such library, and fails it if there is one that does not load.
 * Of several versions, the first on LD_LIBRARY_PATH wins, and else the newest. */
bool library_open(struct trial *trial, const struct library_spec *spec, struct library *library);

/* Calls a function of an open library; unless that succeeds, fails the trial and is false. */
#define CALL(api, function, ...)                                                                             \
    ((api)->function ? library_status(&(api)->library, #function, (api)->function(__VA_ARGS__))              \
                     : library_lacks(&(api)->library, #function))

bool library_status(const struct library *library, const char *function, int status);
bool library_lacks(const struct library *library, const char *function);
