/* Growing arrays in an arena. `{}` is empty. Once anything is pushed, a zeroed item follows the last one, so
 * a strv's items can be passed as an argv. The macros evaluate `vec` more than once. */
#pragma once

#include "base/arena.h"

#define VEC(type)                                                                                            \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t len, cap;                                                                                     \
    }

#define vec_push(arena, vec, ...)                                                                            \
    ((vec)->items = vec_grow(arena, (vec)->items, (vec)->len, &(vec)->cap, sizeof(typeof(*(vec)->items))),   \
     (vec)->items[(vec)->len] = (__VA_ARGS__), (void)(vec)->len++)

/* `item` points at each element in turn. Do not push to the vector meanwhile. */
#define vec_each(item, vec) for (auto item = (vec)->items; item && item != (vec)->items + (vec)->len; item++)

#define vec_sort(vec, compare) vec_qsort((vec)->items, (vec)->len, sizeof(typeof(*(vec)->items)), compare)

void *vec_grow(struct arena *arena, void *items, size_t len, size_t *cap, size_t item_size)
    __attribute__((returns_nonnull));
void vec_qsort(void *items, size_t len, size_t item_size, int (*compare)(const void *, const void *));

/* A list of borrowed strings. */
struct strv {
    const char **items;
    size_t len, cap;
};

/* strv_add(arena, &argv, "tar", "-xf", path) */
#define strv_add(arena, strv, ...) strv_add_array(arena, strv, (const char *const[]){__VA_ARGS__, nullptr})

/* `array` ends with null, and may itself be null, as an empty strv's items are. */
void strv_add_array(struct arena *arena, struct strv *strv, const char *const *array);
void strv_add_unique(struct arena *arena, struct strv *strv, const char *text);
bool strv_contains(const struct strv *strv, const char *text);
void strv_sort(struct strv *strv);
/* Splits at any of `separators` and leaves out empty parts. */
struct strv strv_split(struct arena *arena, const char *text, const char *separators);
char *strv_join(struct arena *arena, const struct strv *strv, const char *separator);
