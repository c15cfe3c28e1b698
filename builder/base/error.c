#include "base/error.h"

#include "base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static void replace(struct error *err, enum error_kind kind, char *cause)
{
    error_clear(err);
    err->kind = kind;
    err->cause = cause;
}

void error_record(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    replace(err, kind, memory_vprintf(format, args));
    va_end(args);
}

void error_record_errno(struct error *err, int number, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    scoped_free char *action = memory_vprintf(format, args);
    va_end(args);
    error_record(err, number == ENOENT ? ERROR_NOT_FOUND : ERROR_HOST, "%s: %s", action, strerror(number));
    if (number == ENOSPC || number == EDQUOT)
        error_record_hint(err, "free some space (`cudabox cache prune`), or choose another disk: "
                               "CUDABOX_CACHE moves the cache and -o the output");
}

void error_record_context(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    scoped_free char *action = memory_vprintf(format, args);
    va_end(args);
    buf_printf(&err->context, "  while %s\n", action);
}

void error_record_hint(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *hint = memory_vprintf(format, args);
    va_end(args);
    free(err->hint);
    err->hint = hint;
}

void error_clear(struct error *err)
{
    free(err->cause);
    free(err->hint);
    buf_release(&err->context);
    *err = (struct error){};
}

bool error_catch(struct error *err, enum error_kind kind)
{
    if (err->kind != kind)
        return false;
    error_clear(err);
    return true;
}

bool error_move(struct error *err, struct error *from)
{
    error_clear(err);
    *err = *from;
    *from = (struct error){};
    return false;
}

void error_print(const struct error *err)
{
    fprintf(stderr, "error: %s\n%s", err->cause, (const char *)buf_bytes(&err->context).data);
    if (err->hint)
        fprintf(stderr, "\nhint: %s\n", err->hint);
}

int error_exit_status(const struct error *err)
{
    switch (err->kind) {
    case ERROR_USAGE:
    case ERROR_RECIPE:
        return 2;
    case ERROR_CHECK:
        return 3;
    case ERROR_NO_GPU:
        return 4;
    case ERROR_INTERRUPTED:
        return 130;
    default:
        return 1;
    }
}
