/* Memory that is freed all at once. Threads may share an arena. Allocations are zeroed and never fail. */
#pragma once

#include "base/macros.h"

struct arena;

#define scoped_arena __attribute__((cleanup(arena_release)))
#define arena_make(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define arena_array(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))

struct arena *arena_new(void);
void arena_release(struct arena **arena);

void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
/* Copies `len` bytes and adds a NUL, so the result also serves as a string. */
char *arena_copy(struct arena *arena, const void *data, size_t len) __attribute__((returns_nonnull));
/* Null stays null. */
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* Calls `release(resource)` when the arena is freed, last registered first. */
void arena_defer(struct arena *arena, void (*release)(void *), void *resource);
