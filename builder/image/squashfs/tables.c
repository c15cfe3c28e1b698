#include "image/squashfs/tables.h"

#include "base/bytes.h"
#include "base/path.h"
#include "image/squashfs/compressor.h"

#include <stdlib.h>
#include <string.h>

#define METADATA_BLOCK ((size_t)8192)
#define RAW_METADATA 0x8000
#define MOST_IN_RUN 256
#define NONE UINT64_MAX /* of any width */
#define MAGIC 0x73717368
#define COMPRESSOR_ZLIB 1
#define COMPRESSOR_ZSTD 6
#define FLAG_NO_XATTRS 0x200

enum inode_type {
    INODE_DIRECTORY = 1,
    INODE_FILE = 2,
    INODE_SYMLINK = 3,
    /* The long forms, which have room for hard links, large files and an index. Listings name the short. */
    INODE_LONG_DIRECTORY = 8,
    INODE_LONG_FILE = 9,
};

/* A stream that is compressed in blocks. A place in it is a block's offset and an offset within that. */
struct table {
    struct buf stored, pending;
    struct numbers starts; /* of the blocks */
    uint64_t len;          /* before compression */
};

struct inode {
    uint32_t number; /* 0 until it is written */
    enum inode_type type;
    uint32_t block, offset;

    /* Not for directories. */
    uint32_t links, fragment, fragment_offset;
    uint64_t start;
    const uint32_t *block_sizes;
};

struct builder {
    struct arena *arena;
    struct compressor *compressor;
    struct table inodes, directories, fragments, ids;
    struct map inode_of_path, index_of_id;
    uint32_t inode_count, fragment_count;
};

static void put(struct buf *out, uint64_t number, size_t size)
{
    number = htole64(number);
    buf_add(out, &number, size);
}

static void table_store(struct builder *self, struct table *table, struct bytes block)
{
    struct bytes stored = compressor_run(self->compressor, block);
    vec_push(self->arena, &table->starts, table->stored.len);
    put(&table->stored, stored.len == block.len ? stored.len | RAW_METADATA : stored.len, 2);
    buf_add(&table->stored, stored.data, stored.len);
}

/* Call it after each record, so that the next one's place is known: `stored.len` and `pending.len`. */
static void table_advance(struct builder *self, struct table *table)
{
    struct bytes rest = buf_bytes(&table->pending);
    if (rest.len < METADATA_BLOCK)
        return;
    for (; rest.len >= METADATA_BLOCK; bytes_skip(&rest, METADATA_BLOCK)) {
        table_store(self, table, (struct bytes){rest.data, METADATA_BLOCK});
        table->len += METADATA_BLOCK;
    }
    memmove(table->pending.data, rest.data, rest.len);
    table->pending.len = rest.len;
}

static uint64_t table_position(const struct table *table)
{
    return table->len + table->pending.len;
}

static size_t id_index(struct builder *self, uint32_t id)
{
    const char *key = arena_printf(self->arena, "%u", id);
    size_t *index = map_get(&self->index_of_id, key);
    if (!index) {
        index = arena_make(self->arena, size_t);
        *index = self->index_of_id.entries.len;
        map_put(self->arena, &self->index_of_id, key, index);
        put(&self->ids.pending, id, 4);
    }
    return *index;
}

static struct buf *start_inode(struct builder *self, struct inode *inode, enum inode_type type,
                               const struct tar_entry *header)
{
    struct buf *out = &self->inodes.pending;
    table_advance(self, &self->inodes);
    inode->block = self->inodes.stored.len;
    inode->offset = out->len;
    put(out, type, 2);
    put(out, header->mode, 2);
    put(out, id_index(self, header->uid), 2);
    put(out, id_index(self, header->gid), 2);
    put(out, MIN(MAX(header->mtime, 0), UINT32_MAX), 4);
    put(out, inode->number, 4);
    return out;
}

static void write_file(struct builder *self, struct inode *inode, const struct tar_entry *header)
{
    struct buf *out = start_inode(self, inode, INODE_LONG_FILE, header);
    put(out, inode->start, 8);
    put(out, header->size, 8);
    put(out, 0, 8); /* bytes in holes */
    put(out, inode->links, 4);
    put(out, inode->fragment, 4);
    put(out, inode->fragment_offset, 4);
    put(out, NONE, 4); /* extended attributes */
    for (size_t i = 0; inode->block_sizes && i < howmany(header->size, SQUASHFS_BLOCK); i++)
        put(out, inode->block_sizes[i], 4);
}

static void write_symlink(struct builder *self, struct inode *inode, const struct tar_entry *header)
{
    struct tar_entry link = *header;
    link.mode = 0777;
    struct buf *out = start_inode(self, inode, INODE_SYMLINK, &link);
    put(out, inode->links, 4);
    put(out, strlen(link.link), 4);
    buf_add_text(out, link.link);
}

struct child {
    const char *name;
    const struct inode *inode;
};

/* Entries share a header while their inodes are in one block and their numbers are close. */
static size_t run_length(const struct child *children, size_t count)
{
    const struct inode *first = children->inode;
    size_t len = 1;
    while (len < MIN(count, MOST_IN_RUN) && children[len].inode->block == first->block &&
           llabs((long long)children[len].inode->number - first->number) <= INT16_MAX)
        len++;
    return len;
}

static void write_run(struct buf *out, const struct child *children, size_t count)
{
    put(out, count - 1, 4);
    put(out, children->inode->block, 4);
    put(out, children->inode->number, 4);
    for (const struct child *child = children; child < children + count; child++) {
        put(out, child->inode->offset, 2);
        put(out, child->inode->number - children->inode->number, 2);
        put(out, child->inode->type, 2);
        put(out, strlen(child->name) - 1, 2);
        buf_add_text(out, child->name);
    }
}

struct listing {
    uint32_t block, offset, size;
    /* The first name in each further block, so that a lookup in a large directory decodes only one. */
    struct buf index;
    size_t index_count;
};

static void write_listing(struct builder *self, const struct child *children, size_t count,
                          struct listing *listing)
{
    struct table *table = &self->directories;
    uint64_t start = table_position(table);
    uint32_t indexed = listing->block = table->stored.len;
    listing->offset = table->pending.len;
    for (size_t done = 0, len; done < count; done += len) {
        if (table->stored.len != indexed && listing->index_count < UINT16_MAX) {
            indexed = table->stored.len;
            put(&listing->index, table_position(table) - start, 4);
            put(&listing->index, indexed, 4);
            put(&listing->index, strlen(children[done].name) - 1, 4);
            buf_add_text(&listing->index, children[done].name);
            listing->index_count++;
        }
        len = run_length(children + done, count - done);
        write_run(&table->pending, children + done, len);
        table_advance(self, table);
    }
    listing->size = table_position(table) - start + 3; /* the format counts "." and ".." so */
}

static const struct inode *write_node(struct builder *self, const struct node *node, uint32_t parent);

static void write_directory(struct builder *self, struct inode *inode, const struct node *node,
                            uint32_t parent)
{
    struct nodes nodes = tree_children(self->arena, node);
    struct child *children = arena_array(self->arena, struct child, nodes.len + 1);
    uint32_t links = 2;
    for (size_t i = 0; i < nodes.len; i++) {
        children[i].name = path_name(nodes.items[i]->path);
        children[i].inode = write_node(self, nodes.items[i], inode->number);
        links += children[i].inode->type == INODE_DIRECTORY;
    }
    struct listing listing = {};
    write_listing(self, children, nodes.len, &listing);

    struct buf *out = start_inode(self, inode, INODE_LONG_DIRECTORY, &node->entry->header);
    put(out, links, 4);
    put(out, listing.size, 4);
    put(out, listing.block, 4);
    put(out, parent ?: self->inode_count + 1, 4);
    put(out, listing.index_count, 2);
    put(out, listing.offset, 2);
    put(out, NONE, 4); /* extended attributes */
    buf_add(out, listing.index.data, listing.index.len);
    buf_release(&listing.index);
}

static const struct inode *write_node(struct builder *self, const struct node *node, uint32_t parent)
{
    struct inode *inode = map_get(&self->inode_of_path, node->path) ?: arena_make(self->arena, struct inode);
    if (inode->number)
        return inode;
    inode->number = ++self->inode_count;
    if (node_is(node, TAR_DIRECTORY)) {
        inode->type = INODE_DIRECTORY;
        write_directory(self, inode, node, parent);
    } else if (node_file(node)->header.type == TAR_SYMLINK) {
        inode->type = INODE_SYMLINK;
        write_symlink(self, inode, &node_file(node)->header);
    } else {
        inode->type = INODE_FILE;
        write_file(self, inode, &node_file(node)->header);
    }
    return inode;
}

/* Lists the fragments of a part that begins at `start`, and notes where each of its files lies. */
static void place_part(struct builder *self, const struct part *part, uint64_t start)
{
    uint64_t *starts = arena_array(self->arena, uint64_t, part->blocks.len + 1);
    for (size_t i = 0; i < part->blocks.len; start += part->blocks.items[i++] & ~SQUASHFS_RAW_BLOCK)
        starts[i] = start;

    const struct piece_entry *entries = part->placement->piece->entries.items;
    struct inode *inodes = arena_array(self->arena, struct inode, part->links.len + 1);
    for (size_t i = 0; i < part->links.len; i++) {
        struct inode *inode = &inodes[i];
        *inode = (struct inode){.links = part->links.items[i], .fragment = (uint32_t)NONE};
        if (inode->links && entries[i].header.size >= SQUASHFS_FRAGMENT) {
            inode->start = starts[part->firsts.items[i]];
            inode->block_sizes = part->blocks.items + part->firsts.items[i];
        } else if (inode->links && entries[i].header.size) {
            inode->fragment = self->fragment_count + part->firsts.items[i];
            inode->fragment_offset = part->offsets.items[i];
        }
        if (placement_has(part->placement, i))
            map_put(self->arena, &self->inode_of_path, part->placement->nodes[i]->path,
                    &inodes[entries[i].original]);
    }
    vec_each(block, &part->fragments) {
        put(&self->fragments.pending, starts[*block], 8);
        put(&self->fragments.pending, part->blocks.items[*block], 8);
        self->fragment_count++;
    }
}

/* Moves a table to the end of `tail`, which will lie at `base`, and returns where the table then is. */
static uint64_t append_table(struct builder *self, struct table *table, struct buf *tail, uint64_t base)
{
    table_advance(self, table);
    if (table->pending.len)
        table_store(self, table, buf_bytes(&table->pending));
    uint64_t start = base + tail->len;
    buf_add(tail, table->stored.data, table->stored.len);
    buf_release(&table->stored);
    buf_release(&table->pending);
    return start;
}

/* The same for an array, which is found through a list of its blocks. */
static uint64_t append_array(struct builder *self, struct table *table, struct buf *tail, uint64_t base)
{
    uint64_t start = append_table(self, table, tail, base), list = base + tail->len;
    vec_each(block, &table->starts)
        put(tail, start + *block, 8);
    return list;
}

static struct bytes aligned(struct arena *arena, struct buf *buf)
{
    buf_add_zeros(buf, roundup(buf->len, SQUASHFS_ALIGNMENT) - buf->len);
    return buf_to_bytes(buf, arena);
}

bool squashfs_tables(struct arena *arena, const struct tree *tree, const struct parts *parts,
                     enum codec codec, struct squashfs_tables *out, struct error *err)
{
    scoped_arena struct arena *scratch = arena_new();
    struct builder self = {scratch, compressor_new(scratch, codec)};
    uint64_t base = SQUASHFS_ALIGNMENT;
    vec_each(part, parts) {
        place_part(&self, part, base);
        base += part->size;
    }
    const struct inode *root = write_node(&self, tree->root, 0);

    scoped_buf struct buf tail = {};
    uint64_t inodes = append_table(&self, &self.inodes, &tail, base);
    uint64_t directories = append_table(&self, &self.directories, &tail, base);
    uint64_t fragments = append_array(&self, &self.fragments, &tail, base);
    uint64_t ids = append_array(&self, &self.ids, &tail, base);
    if (self.index_of_id.entries.len > UINT16_MAX)
        return error_set(err, ERROR_INTEGRITY,
                         "its files have more than the %d owners that SquashFS can hold", UINT16_MAX);

    scoped_buf struct buf head = {};
    put(&head, MAGIC, 4);
    put(&head, self.inode_count, 4);
    put(&head, TAR_CONSTANT_TIME, 4);
    put(&head, SQUASHFS_BLOCK, 4);
    put(&head, self.fragment_count, 4);
    put(&head, codec == CODEC_GZIP ? COMPRESSOR_ZLIB : COMPRESSOR_ZSTD, 2);
    put(&head, SQUASHFS_BLOCK_LOG, 2);
    put(&head, FLAG_NO_XATTRS, 2);
    put(&head, self.index_of_id.entries.len, 2);
    put(&head, 4, 4); /* version 4.0 */
    put(&head, (uint64_t)root->block << 16 | root->offset, 8);
    put(&head, base + tail.len, 8);
    put(&head, ids, 8);
    put(&head, NONE, 8); /* extended attributes */
    put(&head, inodes, 8);
    put(&head, directories, 8);
    put(&head, fragments, 8);
    put(&head, NONE, 8); /* the table for NFS */
    *out = (struct squashfs_tables){aligned(arena, &head), aligned(arena, &tail)};
    return true;
}
