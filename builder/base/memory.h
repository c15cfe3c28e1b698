/* Heap memory for what an arena does not suit. Running out of memory aborts, so nothing here returns null. */
#pragma once

#include "base/macros.h"

#include <stdarg.h>
#include <stdlib.h>

#define scoped_free __attribute__((cleanup(memory_release)))

/* Returns `allocated`, or aborts if it is null: for other libraries' constructors. */
void *memory_check(void *allocated) __attribute__((returns_nonnull));
/* Zeroed. */
void *memory_alloc(size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *memory, size_t size) __attribute__((returns_nonnull));
char *memory_vprintf(const char *format, va_list args) PRINTF_LIKE(1, 0);

static inline void memory_release(void *variable)
{
    free(*(void **)variable);
}
