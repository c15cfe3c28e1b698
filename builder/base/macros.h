/* The few macros that every module uses. */
#pragma once

#if __GNUC__ < 16 && __clang_major__ < 22
#error "cudabox needs GCC 16 or Clang 22: run scripts/install, or name the compiler in CC"
#endif

#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

#define PRINTF_LIKE(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

/* Borrowed bytes. */
struct bytes {
    const uint8_t *data;
    size_t len;
};
