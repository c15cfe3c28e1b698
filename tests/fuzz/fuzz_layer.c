/* A layer from anyone: read, indexed and stacked twice, so that its deletions and links meet its own files.
 */
#include "base/path.h"
#include "base/text.h"
#include "format/tar_block.h"
#include "piece/index.h"
#include "piece/tree.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever header is written for the entry must read back as that entry. */
static void check_header(struct arena *arena, const struct tar_reader *tar, struct tar_entry entry)
{
    entry.path = path_join(arena, "opt/conda", entry.path);
    scoped_buf struct buf header = {};
    if (!tar_header_relocate(&header, tar_raw_header(tar), &entry))
        tar_header_encode(&header, &entry);
    scoped_error struct error too_long = {};
    scoped_reader struct reader *written = reader_from_bytes(buf_bytes(&header));
    const struct tar_entry *back;
    if (tar_next(tar_reader_new(arena, written, 0), &back, &too_long) &&
        (!back || !text_equal(back->path, path_in_image(arena, entry.path)) || back->type != entry.type ||
         back->size != entry.size || !text_equal(back->link, entry.link)))
        abort();
}

/* A mutated header would otherwise fail its checksum, and reach nothing else. */
static struct bytes with_checksums(struct arena *arena, const uint8_t *data, size_t size)
{
    struct tar_block *blocks = (struct tar_block *)arena_copy(arena, data, size);
    for (size_t i = 0; i < size / TAR_BLOCK; i++)
        if (memcmp(blocks[i].magic, "ustar", strlen("ustar")) == 0)
            snprintf(blocks[i].checksum, sizeof blocks[i].checksum, "%06o", tar_checksum(&blocks[i]));
    return (struct bytes){(const uint8_t *)blocks, size};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    scoped_reader struct reader *archive = reader_from_bytes(with_checksums(arena, data, size));
    struct tar_reader *tar = tar_reader_new(arena, archive, 0);
    struct piece piece = {.name = "layer", .is_layer = size % 2};
    struct indexer indexer = {arena, &piece, size};
    for (const struct tar_entry *entry; tar_next(tar, &entry, &err) && entry;) {
        check_header(arena, tar, *entry);
        if (!index_add(&indexer, entry, tar_data(tar), nullptr, &err))
            break;
    }
    struct tree *tree = tree_new(arena);
    if (tree_add(tree, &piece, &err))
        tree_add(tree, &piece, &err);
    struct nodes nodes = tree_descendants(arena, tree->root);
    vec_each(node, &nodes)
        if (!text_equal(path_in_image(arena, (*node)->path), (*node)->path) ||
            !node_is((*node)->parent, TAR_DIRECTORY) || tree_find_link(tree, (*node)->path) != *node)
            abort();
    return 0;
}
