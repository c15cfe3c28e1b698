#include "support.h"

#include "base/bytes.h"
#include "format/codec.h"
#include "format/inflate.h"

enum {
    HEADER_SIZE = 10,
    FLAGS_AT = 3,
    HAS_EXTRA_AND_NAME = 0x0c
};

struct trickle {
    struct reader reader;
    struct bytes rest;
    size_t step;
};

static bool fill_trickle(struct reader *reader, struct error *err)
{
    (void)err;
    struct trickle *self = (struct trickle *)reader;
    reader->window = (struct bytes){self->rest.data, MIN(self->rest.len, self->step)};
    return bytes_skip(&self->rest, reader->window.len);
}

/* NULL if it is refused. */
static const char *decode(struct arena *arena, struct bytes packed, size_t step)
{
    scoped_error struct error err = {0};
    scoped_buf struct buf text = {0};
    struct trickle trickle = {{fill_trickle}, packed, step};
    scoped_reader struct reader *decoder = inflate_gzip(&trickle.reader);
    return reader_read_all(decoder, MIB, &text, &err) ? buf_to_text(&text, arena) : NULL;
}

static void add_member(struct context *ctx, struct buf *out, const char *text)
{
    static const char optional_fields[] = "\3\0abca name";
    scoped_error struct error err = {0};
    scoped_buf struct buf member = {0};
    scoped_writer struct writer *sink = writer_to_buf(&member);
    scoped_writer struct writer *encoder = codec_encoder(CODEC_GZIP, ctx->pool, sink);
    assert_ok(writer_write(encoder, text, strlen(text), &err) && writer_finish(encoder, &err), &err);
    member.data[FLAGS_AT] = HAS_EXTRA_AND_NAME;
    buf_add(out, member.data, HEADER_SIZE);
    buf_add(out, optional_fields, sizeof optional_fields);
    buf_add(out, member.data + HEADER_SIZE, member.len - HEADER_SIZE);
}

static void members_may_be_split_anywhere_and_padded(void **state)
{
    struct context *ctx = *state;
    const char *second = arena_printf(ctx->arena, "%3000s", "and the second");
    scoped_buf struct buf packed = {0};
    add_member(ctx, &packed, "the first");
    add_member(ctx, &packed, second);
    add_member(ctx, &packed, ".");
    for (size_t padding = 0; padding < 2; padding++, buf_add_zeros(&packed, 20))
        for (size_t step = 1; step <= packed.len; step++) {
            const char *text = decode(ctx->arena, buf_bytes(&packed), step);
            assert_non_null(text);
            assert_string_equal(text, arena_printf(ctx->arena, "the first%s.", second));
        }
}

static void a_cut_or_changed_member_is_refused(void **state)
{
    struct context *ctx = *state;
    scoped_buf struct buf packed = {0};
    add_member(ctx, &packed, arena_printf(ctx->arena, "%3000s", "text"));
    for (size_t len = 0; len < packed.len; len++)
        assert_null(decode(ctx->arena, (struct bytes){(uint8_t *)packed.data, len}, 7));
    packed.data[packed.len - 6] ^= 1;
    assert_null(decode(ctx->arena, buf_bytes(&packed), 7));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        context_test(members_may_be_split_anywhere_and_padded),
        context_test(a_cut_or_changed_member_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
