#include "base/memory.h"

#include <stdio.h>

void *memory_check(void *allocated)
{
    if (!allocated) {
        fputs("error: out of memory\n", stderr);
        abort();
    }
    return allocated;
}

void *memory_alloc(size_t size)
{
    return memory_check(calloc(1, MAX(size, 1)));
}

void *memory_resize(void *memory, size_t size)
{
    return memory_check(realloc(memory, MAX(size, 1)));
}

char *memory_vprintf(const char *format, va_list args)
{
    char *text = nullptr;
    return memory_check(vasprintf(&text, format, args) < 0 ? nullptr : text);
}
