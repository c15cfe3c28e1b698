#include "base/arena.h"

#include "base/memory.h"

#include <pthread.h>
#include <string.h>

/* Under AddressSanitizer every allocation is a block of its own, so that overruns are seen. */
#ifdef __SANITIZE_ADDRESS__
#define BLOCK_SIZE 0
#else
#define BLOCK_SIZE (32 * KIB)
#endif

struct block {
    struct block *next;
    alignas(max_align_t) char data[];
};

struct deferred {
    struct deferred *next;
    void (*release)(void *);
    void *resource;
};

struct arena {
    pthread_mutex_t mutex;
    struct block *blocks;
    char *free_start;
    size_t free_size;
    struct deferred *deferred;
};

struct arena *arena_new(void)
{
    struct arena *arena = memory_alloc(sizeof *arena);
    pthread_mutex_init(&arena->mutex, nullptr);
    return arena;
}

void arena_release(struct arena **arena)
{
    if (!*arena)
        return;
    for (const struct deferred *each = (*arena)->deferred; each; each = each->next)
        each->release(each->resource);
    for (struct block *block = (*arena)->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(*arena);
    *arena = nullptr;
}

static char *add_block(struct arena *arena, size_t size)
{
    struct block *block = memory_alloc(sizeof *block + size);
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

static char *carve(struct arena *arena, size_t size)
{
    if (size + 1 > BLOCK_SIZE / 4)
        return add_block(arena, size);
    size = roundup(MAX(size, 1), alignof(max_align_t));
    if (size > arena->free_size) {
        arena->free_start = add_block(arena, BLOCK_SIZE);
        arena->free_size = BLOCK_SIZE;
    }
    arena->free_start += size;
    arena->free_size -= size;
    return arena->free_start - size;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    pthread_mutex_lock(&arena->mutex);
    void *memory = carve(arena, size);
    pthread_mutex_unlock(&arena->mutex);
    return memory;
}

char *arena_copy(struct arena *arena, const void *data, size_t len)
{
    char *copy = arena_alloc(arena, len + 1);
    return len ? memcpy(copy, data, len) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_copy(arena, text, strlen(text)) : nullptr;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    scoped_free char *text = memory_vprintf(format, args);
    va_end(args);
    return arena_strdup(arena, text);
}

void arena_defer(struct arena *arena, void (*release)(void *), void *resource)
{
    struct deferred *deferred = arena_make(arena, struct deferred);
    pthread_mutex_lock(&arena->mutex);
    *deferred = (struct deferred){arena->deferred, release, resource};
    arena->deferred = deferred;
    pthread_mutex_unlock(&arena->mutex);
}
