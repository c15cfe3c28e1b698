#include "base/vec.h"

#include "base/buf.h"

#include <stdlib.h>
#include <string.h>

void *vec_grow(struct arena *arena, void *items, size_t len, size_t *cap, size_t item_size)
{
    if (len + 1 < *cap)
        return items;
    *cap = MAX(len * 2, len + 4);
    void *grown = arena_alloc(arena, *cap * item_size);
    return len ? memcpy(grown, items, len * item_size) : grown;
}

void vec_qsort(void *items, size_t len, size_t item_size, int (*compare)(const void *, const void *))
{
    if (len > 1)
        qsort(items, len, item_size, compare);
}

void strv_add_array(struct arena *arena, struct strv *strv, const char *const *array)
{
    for (; array && *array; array++)
        vec_push(arena, strv, *array);
}

void strv_add_unique(struct arena *arena, struct strv *strv, const char *text)
{
    if (!strv_contains(strv, text))
        vec_push(arena, strv, text);
}

bool strv_contains(const struct strv *strv, const char *text)
{
    vec_each(item, strv)
        if (strcmp(*item, text) == 0)
            return true;
    return false;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strv_sort(struct strv *strv)
{
    vec_sort(strv, compare_strings);
}

struct strv strv_split(struct arena *arena, const char *text, const char *separators)
{
    struct strv parts = {};
    char *rest = arena_strdup(arena, text);
    for (const char *part; (part = strsep(&rest, separators));)
        if (*part)
            vec_push(arena, &parts, part);
    return parts;
}

char *strv_join(struct arena *arena, const struct strv *strv, const char *separator)
{
    scoped_buf struct buf joined = {};
    vec_each(item, strv) {
        buf_add_text(&joined, item == strv->items ? "" : separator);
        buf_add_text(&joined, *item);
    }
    return buf_to_text(&joined, arena);
}
