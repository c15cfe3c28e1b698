#include "piece/tree.h"

#include "base/memory.h"

bool placement_has(const struct placement *placement, size_t index)
{
    const struct node *node = placement->nodes[index];
    return node && node->entry == &placement->piece->entries.items[index];
}

struct reading {
    const struct placement *placement;
    /* For each original, the node that gets its content: its own, or if that is gone, its first hard link's.
     */
    const struct node **heirs;
    bool (*visit)(void *state, const struct tar_entry *entry, struct reader *data, struct error *err);
    void *state;
};

static bool visit_if_placed(void *state, const struct piece_entry *entry, struct reader *data,
                            struct error *err)
{
    const struct reading *reading = state;
    size_t index = (size_t)(entry - reading->placement->piece->entries.items);
    const struct node *heir = reading->heirs[entry->original], *node = reading->placement->nodes[index];
    struct tar_entry header = entry->header;
    if (!heir)
        return true;
    if (index == entry->original) {
        header.path = heir->path;
    } else if (placement_has(reading->placement, index) && node != heir) {
        header.path = node->path;
        header.link = heir->path;
    } else {
        return true;
    }
    return reading->visit(reading->state, &header, data, err);
}

bool placement_read(const struct placement *placement,
                    bool (*visit)(void *state, const struct tar_entry *entry, struct reader *data,
                                  struct error *err),
                    void *state, struct error *err)
{
    const struct piece *piece = placement->piece;
    scoped_free const struct node **heirs = memory_alloc(piece->entries.len * sizeof *heirs);
    for (size_t i = piece->entries.len; i--;)
        if (placement_has(placement, i))
            heirs[piece->entries.items[i].original] = placement->nodes[i];
    return piece_read(piece, visit_if_placed, &(struct reading){placement, heirs, visit, state}, err);
}
