/* The one error type. A function that can fail takes `struct error *` last and returns false. Only main
 * prints. Every function that fills an error returns false too, so failing is one statement. */
#pragma once

#include "base/buf.h"

/* Picks the exit status. */
enum error_kind {
    ERROR_NONE,
    ERROR_HOST,        /* 1: this machine's files, disk, permissions or programs */
    ERROR_NETWORK,     /* 1 */
    ERROR_NOT_FOUND,   /* 1: a file or URL does not exist, which callers may expect */
    ERROR_INTEGRITY,   /* 1: a package, index, layer or cache file is not what it should be */
    ERROR_USAGE,       /* 2 */
    ERROR_RECIPE,      /* 2: also a lock, and a request that no packages can meet */
    ERROR_CHECK,       /* 3 */
    ERROR_NO_GPU,      /* 4 */
    ERROR_INTERRUPTED, /* 130 */
};

struct error {
    enum error_kind kind;
    char *cause;        /* set where the failure happened; may span lines */
    char *hint;         /* the user's next step, or null */
    struct buf context; /* what each caller was doing, a line each, innermost first */
};

#define scoped_error __attribute__((cleanup(error_clear)))

void error_record(struct error *err, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);
void error_record_errno(struct error *err, int number, const char *format, ...) PRINTF_LIKE(3, 4);
void error_record_context(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_record_hint(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Inline, so that the compiler and the analysers know the result. */
static inline bool error_false(void)
{
    return false;
}

/* error_set(err, kind, format, ...) replaces whatever `err` held. */
#define error_set(...) (error_record(__VA_ARGS__), error_false())
/* error_errno(err, errno, format, ...) adds the system's text. ENOENT is ERROR_NOT_FOUND, the rest
 * ERROR_HOST. */
#define error_errno(...) (error_record_errno(__VA_ARGS__), error_false())
/* error_context(err, "reading `%s`", path) is printed after "while". */
#define error_context(...) (error_record_context(__VA_ARGS__), error_false())
/* error_hint(err, format, ...) replaces any earlier hint. */
#define error_hint(...) (error_record_hint(__VA_ARGS__), error_false())

void error_clear(struct error *err);
/* Clears `err` and returns true if it is of this kind. */
bool error_catch(struct error *err, enum error_kind kind);
/* Leaves `from` clear. Returns false. */
bool error_move(struct error *err, struct error *from);

void error_print(const struct error *err);
int error_exit_status(const struct error *err);
