#include "format/text_file.h"

#include "base/file.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void add_utf8(struct buf *out, uint32_t code)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    uint8_t bytes[4] = {(uint8_t)(leads[more] | code >> (6 * more))};
    for (unsigned i = 1; i <= more; i++)
        bytes[i] = 0x80 | (code >> (6 * (more - i)) & 0x3f);
    buf_add(out, bytes, more + 1);
}

/* Not through iconv, which loads modules that a static binary lacks. `high` is the offset of each unit's high
 * byte. */
static bool from_utf16(struct bytes saved, size_t high, struct buf *out)
{
    uint32_t lead = 0;
    for (size_t i = 0; i + 1 < saved.len; i += 2) {
        uint32_t unit = (uint32_t)saved.data[i + high] << 8 | saved.data[i + 1 - high];
        if ((lead != 0) != ((unit & 0xfc00) == 0xdc00))
            return false;
        if ((unit & 0xfc00) != 0xd800)
            add_utf8(out, lead ? 0x10000 + ((lead & 0x3ff) << 10 | (unit & 0x3ff)) : unit);
        lead = (unit & 0xfc00) == 0xd800 ? unit : 0;
    }
    return saved.len % 2 == 0 && !lead;
}

static bool to_utf8(struct bytes saved, struct buf *out)
{
    const uint8_t *data = saved.data;
    if (saved.len >= 2 && ((data[0] == 0xff && data[1] == 0xfe) || (data[0] && !data[1])))
        return from_utf16(saved, 1, out);
    if (saved.len >= 2 && ((data[0] == 0xfe && data[1] == 0xff) || (!data[0] && data[1])))
        return from_utf16(saved, 0, out);
    buf_add(out, saved.data, saved.len);
    return true;
}

bool text_file_decode(struct arena *arena, const char *name, struct bytes saved, const char **out,
                      struct error *err)
{
    scoped_buf struct buf utf8 = {};
    bool decoded = to_utf8(saved, &utf8);
    char *text = buf_to_text(&utf8, arena), *end = text;
    if (!decoded || strlen(text) != utf8.len)
        return error_set(err, ERROR_RECIPE, "`%s` is not text in UTF-8 or UTF-16", name);

    size_t mark = strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ? strlen(BYTE_ORDER_MARK) : 0;
    for (const char *at = text + mark; *at; at++)
        if (*at != '\r')
            *end++ = *at;
        else if (at[1] != '\n')
            *end++ = '\n';
    *end = '\0';
    *out = text;
    return true;
}

bool text_file_read(struct arena *arena, const char *path, size_t limit, const char **out, struct error *err)
{
    struct bytes saved;
    return file_read(arena, path, limit, &saved, err) && text_file_decode(arena, path, saved, out, err);
}
