#include "remote/wire.h"

#include "base/limits.h"

#include <endian.h>
#include <string.h>

enum {
    BATCH = 64 * KIB
};

struct header {
    uint32_t type, len; /* little-endian */
};

static void release(void *argument)
{
    struct wire *wire = argument;
    reader_release(&wire->reader);
    buf_release(&wire->received);
    buf_release(&wire->unsent);
}

struct wire *wire_new(struct arena *arena, int in, int out)
{
    struct wire *wire = arena_make(arena, struct wire);
    *wire = (struct wire){in, out, reader_from_pipe(in)};
    arena_defer(arena, release, wire);
    return wire;
}

bool wire_garbled(struct error *err)
{
    return error_set(err, ERROR_INTEGRITY, "what came over the connection makes no sense");
}

static bool closed(struct error *err)
{
    return err->kind != ERROR_INTERRUPTED && error_set(err, ERROR_NETWORK, "the connection was lost");
}

static bool read_message(struct wire *wire, struct message *out, struct error *err)
{
    struct header header;
    if (!reader_read(wire->reader, &header, sizeof header, err))
        return closed(err);
    size_t len = le32toh(header.len);
    if (len > LIMIT_DOCUMENT_SIZE)
        return wire_garbled(err);
    char *content = buf_reserve(&wire->received, len);
    if (!reader_read(wire->reader, content, len, err))
        return closed(err);
    *out = (struct message){le32toh(header.type), {{(const uint8_t *)content, len}}};
    if (out->type != MESSAGE_ERROR)
        return true;

    const char *cause = unpack_text(&out->content), *hint = unpack_text(&out->content);
    error_set(err, ERROR_HOST, "%s", cause ? cause : "the agent failed");
    return hint && error_hint(err, "%s", hint);
}

bool wire_flush(struct wire *wire, struct error *err)
{
    scoped_writer struct writer *writer = writer_to_fd(wire->out, "the connection");
    bool written = writer_write(writer, wire->unsent.data, wire->unsent.len, err);
    wire->unsent.len = 0;
    /* The far side has gone, and may have said why. */
    for (struct message unread; !written && read_message(wire, &unread, err);)
        continue;
    return written;
}

bool wire_send(struct wire *wire, enum message_type type, struct bytes content, struct error *err)
{
    const struct header header = {htole32(type), htole32((uint32_t)content.len)};
    buf_add(&wire->unsent, &header, sizeof header);
    buf_add(&wire->unsent, content.data, content.len);
    return wire->unsent.len < BATCH || wire_flush(wire, err);
}

bool wire_send_number(struct wire *wire, enum message_type type, uint64_t number, struct error *err)
{
    scoped_buf struct buf content = {};
    pack_number(&content, number);
    return wire_send(wire, type, buf_bytes(&content), err);
}

bool wire_receive(struct wire *wire, struct message *out, struct error *err)
{
    return (!wire->unsent.len || wire_flush(wire, err)) && read_message(wire, out, err);
}

bool wire_expect(struct wire *wire, enum message_type type, struct unpack *content, struct error *err)
{
    struct message message = {};
    if (!wire_receive(wire, &message, err))
        return false;
    *content = message.content;
    return message.type == type || wire_garbled(err);
}

bool wire_has_more(const struct wire *wire)
{
    return wire->reader->window.len > 0;
}

bool wire_await_greeting(struct wire *wire, struct error *err)
{
    for (size_t matched = 0; WIRE_GREETING[matched];) {
        char next;
        if (!reader_read(wire->reader, &next, 1, err))
            return closed(err);
        matched = next == WIRE_GREETING[matched] ? matched + 1 : next == WIRE_GREETING[0];
    }
    return true;
}

void wire_send_error(struct wire *wire, const struct error *failure)
{
    scoped_error struct error nobody_listens = {};
    scoped_buf struct buf content = {};
    pack_text(&content, failure->cause);
    pack_text(&content, failure->hint);
    if (wire_send(wire, MESSAGE_ERROR, buf_bytes(&content), &nobody_listens))
        wire_flush(wire, &nobody_listens);
}

void pack_texts(struct buf *out, const struct strv *texts)
{
    pack_number(out, texts->len);
    vec_each(text, texts)
        pack_text(out, *text);
}

const char *unpack_copy(struct arena *arena, struct unpack *in)
{
    const char *text = unpack_text(in);
    return arena_strdup(arena, text ? text : "");
}

struct strv unpack_texts(struct arena *arena, struct unpack *in)
{
    struct strv texts = {};
    for (size_t count = unpack_count(in); count; count--)
        strv_add(arena, &texts, unpack_copy(arena, in));
    return texts;
}
