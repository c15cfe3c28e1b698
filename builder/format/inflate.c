#include "format/inflate.h"

#include "base/interrupt.h"
#include "base/memory.h"

#include <isa-l.h>

#define GZIP_FIRST_BYTE 0x1f
#define OUTPUT_SIZE (256 * KIB)

struct inflater {
    struct reader reader;
    struct reader *packed;
    bool is_gzip, in_header;
    struct isal_gzip_header header;
    struct inflate_state state;
    uint8_t output[OUTPUT_SIZE];
};

static bool damaged(struct error *err, const char *why)
{
    return error_set(err, ERROR_INTEGRITY, "the compressed data is damaged: %s", why);
}

static void start_stream(struct inflater *self)
{
    isal_inflate_reset(&self->state);
    isal_gzip_header_init(&self->header);
    self->state.crc_flag = self->is_gzip ? ISAL_GZIP_NO_HDR_VER : ISAL_DEFLATE;
    self->in_header = self->is_gzip;
}

/* Leaves no input only at the end of the data. */
static bool feed(struct inflater *self, struct error *err)
{
    struct bytes more = {self->state.next_in, self->state.avail_in};
    if (!more.len && !reader_take(self->packed, UINT32_MAX, &more, err))
        return false;
    self->state.next_in = (uint8_t *)more.data;
    self->state.avail_in = (uint32_t)more.len;
    return true;
}

static bool advance(struct inflater *self, struct error *err)
{
    struct inflate_state *state = &self->state;
    int status = self->in_header ? isal_read_gzip_header(state, &self->header) : isal_inflate(state);
    self->in_header &= status != ISAL_DECOMP_OK;
    return status >= ISAL_DECOMP_OK ||
           damaged(err, status == ISAL_INCORRECT_CHECKSUM ? "its checksum is wrong" : "it is malformed");
}

static bool fill_inflated(struct reader *reader, struct error *err)
{
    struct inflater *self = (struct inflater *)reader;
    struct inflate_state *state = &self->state;
    state->next_out = self->output;
    state->avail_out = OUTPUT_SIZE;
    while (state->avail_out == OUTPUT_SIZE) {
        if (!feed(self, err))
            return false;
        bool has_input = state->avail_in;
        if (state->block_state == ISAL_BLOCK_FINISH) {
            if (!self->is_gzip || !has_input || *state->next_in != GZIP_FIRST_BYTE)
                break;
            start_stream(self);
        }
        if (!advance(self, err))
            return false;
        if (!has_input && state->avail_out == OUTPUT_SIZE && state->block_state != ISAL_BLOCK_FINISH)
            return damaged(err, "it ends too early");
    }
    reader->window = (struct bytes){self->output, OUTPUT_SIZE - state->avail_out};
    return interrupt_check(err);
}

static void release_packed(struct reader *reader)
{
    reader_release(&((struct inflater *)reader)->packed);
}

static struct reader *inflater_new(struct reader *packed, bool is_gzip)
{
    /* Not zeroed, which would take longer than inflating most members of a wheel. */
    struct inflater *self = memory_resize(NULL, sizeof *self);
    self->reader = (struct reader){fill_inflated, is_gzip ? NULL : release_packed};
    self->packed = packed;
    self->is_gzip = is_gzip;
    isal_inflate_init(&self->state);
    start_stream(self);
    return &self->reader;
}

struct reader *inflate_raw(struct reader *packed)
{
    return inflater_new(packed, false);
}

struct reader *inflate_gzip(struct reader *packed)
{
    return inflater_new(packed, true);
}
