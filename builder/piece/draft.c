#include "piece/draft.h"

#include "base/pack.h"
#include "base/text.h"
#include "piece/writer.h"

static void add(struct draft *draft, struct tar_entry header, struct bytes content)
{
    header.size = content.len;
    header.mtime = TAR_CONSTANT_TIME;
    vec_push(draft->arena, &draft->entries, (struct piece_entry){.header = header, .content = content});
}

void draft_file(struct draft *draft, const char *path, uint32_t mode, struct bytes content)
{
    add(draft, (struct tar_entry){.path = path, .type = TAR_FILE, .mode = mode}, content);
}

void draft_text(struct draft *draft, const char *path, const char *text)
{
    draft_file(draft, path, 0644, text_bytes(text));
}

void draft_symlink(struct draft *draft, const char *path, const char *text)
{
    add(draft, (struct tar_entry){.path = path, .link = text, .type = TAR_SYMLINK, .mode = 0777},
        (struct bytes){});
}

void draft_folder(struct draft *draft, const char *path, uint32_t mode)
{
    add(draft, (struct tar_entry){.path = path, .type = TAR_DIRECTORY, .mode = mode}, (struct bytes){});
}

static bool write_entries(struct piece_writer *writer, void *state, struct error *err)
{
    const struct draft *draft = state;
    vec_each(entry, &draft->entries) {
        scoped_reader struct reader *data = reader_from_bytes(entry->content);
        if (!piece_add(writer, &entry->header, data, err))
            return false;
    }
    return true;
}

bool draft_to_piece(struct context *ctx, const struct draft *draft, const char *name, enum codec codec,
                    const struct piece **out, struct error *err)
{
    scoped_buf struct buf whole = {};
    vec_each(entry, &draft->entries) {
        tar_header_encode(&whole, &entry->header);
        pack_bytes(&whole, entry->content);
    }
    struct sha256 content = sha256_of(buf_bytes(&whole));
    struct piece_order order = {.key = piece_key(codec, "draft %s %s", name, content.hex),
                                .name = name,
                                .codec = codec,
                                .produce = write_entries,
                                .state = (void *)draft};
    return piece_make(ctx, &order, out, err);
}
