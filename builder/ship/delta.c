#include "ship/delta.h"

#include "base/bytes.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    SHORTEST_PART = 128 * KIB,
    LONGEST_PART = 2 * MIB,
    BOUNDARY_BITS = 17, /* so a part ends about 128 KiB after its shortest length */
};

/* The list of a file's parts lies beside it: the file's name, then a line "ID SIZE" for each. */
#define PARTS_FILE "\"$1/.$2.parts\""

/* FOLDER NAME NEW_FILE. Nothing is printed where the result could not be checked. */
static const char recall_script[] =
    "[ -L \"$1/$2\" ] || [ ! -e \"$1/$2\" ] || { echo \"$1/$2 is in the way of cudabox's link\" >&2; exit 1; "
    "}\n"
    "[ -f \"$3\" ] || has_digest /dev/null never || cat " PARTS_FILE " 2>/dev/null; exit 0";

/* OLD PATCH NEW DIGEST, with lines "old|new FIRST_BYTE SIZE" on stdin. */
static const char assemble_script[] =
    "[ -f \"$3\" ] && exit\n"
    "while read -r from first size; do\n"
    "  if [ \"$from\" = old ]; then file=$1; else file=$2; fi\n"
    "  tail -c +\"$first\" \"$file\" | head -c \"$size\"\n"
    "done >\"$3.$$\" 2>/dev/null\n"
    "has_digest \"$3.$$\" \"$4\" && mv -f \"$3.$$\" \"$3\"; rm -f \"$2\" \"$3.$$\"";

/* FOLDER NAME NEW_NAME, with the list on stdin. */
static const char link_script[] = "cat >\"$1/.$2.$$\" && mv -f \"$1/.$2.$$\" " PARTS_FILE " &&\n"
                                  "ln -s \"$3\" \"$1/.$2.$$\" && mv -f \"$1/.$2.$$\" \"$1/$2\"";

struct part {
    const char *id;
    uint64_t offset, size;
};

struct delta {
    struct remote *remote;
    struct arena *arena;
    int fd;
    struct remote_file whole;
    VEC(struct part) parts;
};

/* Ends where the last 64 bytes say, so that an insertion moves no boundary but the nearest. */
static size_t part_size(const uint64_t gears[256], const uint8_t *data, size_t len)
{
    uint64_t hash = 0;
    for (size_t i = SHORTEST_PART; i < MIN(len, LONGEST_PART); i++) {
        hash = (hash << 1) + gears[data[i]];
        if (hash >> (64 - BOUNDARY_BITS) == 0)
            return i + 1;
    }
    return MIN(len, LONGEST_PART);
}

static bool cut_into_parts(struct delta *self, struct error *err)
{
    uint64_t gears[256];
    for (size_t i = 0; i < ARRAY_LEN(gears); i++)
        gears[i] = XXH64(&(uint8_t){(uint8_t)i}, 1, 0);
    scoped_writer struct writer *hasher = sha256_writer(nullptr);
    scoped_reader struct reader *file = reader_from_file(self->fd, 0, TO_THE_END);
    scoped_buf struct buf held = {};
    for (bool ended = false; !ended;) {
        struct bytes more;
        if (!reader_take(file, TO_THE_END, &more, err))
            return false;
        ended = !more.len;
        buf_add(&held, more.data, more.len);
        if (!ended && held.len < 8 * LONGEST_PART)
            continue;
        struct bytes rest = buf_bytes(&held);
        while (rest.len >= (ended ? 1 : LONGEST_PART)) {
            size_t size = part_size(gears, rest.data, rest.len);
            const char *id = arena_printf(self->arena, "%016" PRIx64, (uint64_t)XXH3_64bits(rest.data, size));
            vec_push(self->arena, &self->parts, (struct part){id, sha256_writer_size(hasher), size});
            if (!writer_write(hasher, rest.data, size, err))
                return false;
            bytes_skip(&rest, size);
        }
        memmove(held.data, rest.data, rest.len);
        held.len = rest.len;
    }
    self->whole.blob.digest = sha256_writer_digest(hasher);
    self->whole.blob.size = sha256_writer_size(hasher);
    return true;
}

static const char *list_parts(const struct delta *self)
{
    scoped_buf struct buf list = {};
    buf_printf(&list, "%s\n", path_name(self->whole.path));
    vec_each(part, &self->parts)
        buf_printf(&list, "%s %" PRIu64 "\n", part->id, part->size);
    return buf_to_text(&list, self->arena);
}

static struct map read_parts(struct arena *arena, const struct strv *lines)
{
    struct map parts = {};
    uint64_t offset = 0;
    for (size_t i = 1; i < lines->len; i++) {
        const char *line = lines->items[i], *space = strchrnul(line, ' ');
        struct part *part = arena_make(arena, struct part);
        *part = (struct part){arena_copy(arena, line, (size_t)(space - line)), offset,
                              strtoull(space, nullptr, 10)};
        map_put(arena, &parts, part->id, part);
        offset += part->size;
    }
    return parts;
}

/* Writes the parts that `earlier` lacks to `patch`, and to `plan` the runs of both that make the file. */
static bool make_patch(const struct delta *self, const struct map *earlier, struct writer *patch,
                       struct buf *plan, struct error *err)
{
    struct part run = {"new"};
    vec_each(part, &self->parts) {
        const struct part *old = map_get(earlier, part->id);
        struct part next = {old ? "old" : "new", old ? old->offset : sha256_writer_size(patch), part->size};
        scoped_reader struct reader *data = reader_from_file(self->fd, part->offset, part->size);
        if (!old && !reader_copy(data, part->size, patch, err))
            return false;
        if (text_equal(run.id, next.id) && run.offset + run.size == next.offset) {
            run.size += next.size;
            continue;
        }
        if (run.size)
            buf_printf(plan, "%s %" PRIu64 " %" PRIu64 "\n", run.id, run.offset + 1, run.size);
        run = next;
    }
    buf_printf(plan, "%s %" PRIu64 " %" PRIu64 "\n", run.id, run.offset + 1, run.size);
    return true;
}

/* If the earlier file is gone or has changed, this makes nothing, and the whole file is sent after all. */
static bool send_changes(struct delta *self, const char *folder, const struct strv *earlier,
                         struct error *err)
{
    struct arena *arena = self->arena;
    const struct cache *cache = self->remote->ctx->cache;
    struct map parts = read_parts(arena, earlier);
    uint64_t shared = 0;
    vec_each(part, &self->parts)
        shared += map_get(&parts, part->id) ? part->size : 0;
    if (shared < self->whole.blob.size / 10)
        return true;

    const char *scratch;
    scoped_new_file struct new_file file = {};
    if (!cache_scratch(cache, arena, &scratch, err) ||
        !new_file_open(&file, path_join(arena, scratch, "patch"), 0600, err))
        return false;
    scoped_writer struct writer *hasher = sha256_writer(file.writer);
    scoped_buf struct buf plan = {};
    if (!make_patch(self, &parts, hasher, &plan, err) || !new_file_commit(&file, err))
        return false;
    struct remote_file patch = {
        {sha256_writer_digest(hasher), sha256_writer_size(hasher), self->whole.blob.name, file.path}};
    patch.path = arena_printf(arena, "%s/.patch-%.16s", folder, patch.blob.digest.hex);
    struct ssh_script assemble = {assemble_script};
    strv_add(arena, &assemble.arguments, path_join(arena, folder, path_name(earlier->items[0])), patch.path,
             self->whole.path, self->whole.blob.digest.hex);
    return cache_vouch(cache, patch.blob.file, &patch.blob.digest, err) &&
           remote_send_files(self->remote, &patch, 1, err) &&
           remote_run(self->remote, &assemble, plan.data, nullptr, err);
}

bool delta_send(struct remote *remote, const char *file, const char *folder, const char **path,
                struct error *err)
{
    struct context *ctx = remote->ctx;
    scoped_arena struct arena *arena = arena_new();
    scoped_fd int fd = -1;
    if (!file_open(file, &fd, err))
        return false;
    const char *name = path_name(file), *extension = strchrnul(name, '.'), *list;
    struct delta self = {remote, arena, fd, {{.name = name, .file = file}}};
    if (!cut_into_parts(&self, err) || !cache_vouch(ctx->cache, file, &self.whole.blob.digest, err))
        return false;
    *path = self.whole.path = arena_printf(ctx->arena, "%s/%.*s-%.16s%s", folder, (int)(extension - name),
                                           name, self.whole.blob.digest.hex, extension);

    struct ssh_script recall = {recall_script}, link = {link_script};
    strv_add(arena, &recall.arguments, folder, name, *path);
    strv_add(arena, &link.arguments, folder, name, path_name(*path));
    if (!remote_run(remote, &recall, nullptr, &list, err))
        return err->kind == ERROR_HOST && error_hint(err, "move it away, or push to another folder");
    struct strv earlier = strv_split(arena, list, "\n");
    return (!earlier.len || send_changes(&self, folder, &earlier, err)) &&
           remote_send_files(remote, &self.whole, 1, err) &&
           remote_run(remote, &link, list_parts(&self), nullptr, err);
}
