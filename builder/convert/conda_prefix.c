#include "convert/conda_prefix.h"

#include "base/memory.h"

#include <string.h>

void conda_prefix_replace_text(struct bytes text, const char *placeholder, struct buf *out)
{
    const uint8_t *at = text.data, *end = at + text.len;
    size_t len = strlen(placeholder);
    for (const uint8_t *found; (found = memmem(at, (size_t)(end - at), placeholder, len)); at = found + len) {
        buf_add(out, at, (size_t)(found - at));
        buf_add_text(out, CONDA_PREFIX);
    }
    buf_add(out, at, (size_t)(end - at));
}

struct replacer {
    struct reader reader;
    struct reader *source;
    const char *placeholder;
    struct buf input; /* between calls, only a tail that could be the start of a placeholder */
    struct buf output;
    size_t padding; /* owed at the end of the current string */
};

static void pass_on(struct replacer *self, const char *data, size_t len)
{
    size_t in_string = self->padding ? strnlen(data, len) : len;
    buf_add(&self->output, data, in_string);
    if (in_string < len) {
        buf_add_zeros(&self->output, self->padding);
        self->padding = 0;
        buf_add(&self->output, data + in_string, len - in_string);
    }
}

static void replace_input(struct replacer *self, bool is_last)
{
    size_t len = strlen(self->placeholder);
    const char *at = self->input.data, *end = at + self->input.len;
    for (const char *found; (found = memmem(at, (size_t)(end - at), self->placeholder, len));
         at = found + len) {
        pass_on(self, at, (size_t)(found - at));
        buf_add_text(&self->output, CONDA_PREFIX);
        self->padding += len - strlen(CONDA_PREFIX);
    }
    size_t held = is_last ? 0 : MIN((size_t)(end - at), len - 1);
    pass_on(self, at, (size_t)(end - at) - held);
    memmove(self->input.data, end - held, held);
    self->input.len = held;
    if (is_last) {
        buf_add_zeros(&self->output, self->padding);
        self->padding = 0;
    }
}

static bool fill_replaced(struct reader *reader, struct error *err)
{
    struct replacer *self = (struct replacer *)reader;
    struct bytes more;
    self->output.len = 0;
    do {
        if (!reader_take(self->source, TO_THE_END, &more, err))
            return false;
        buf_add(&self->input, more.data, more.len);
        replace_input(self, more.len == 0);
    } while (more.len && !self->output.len);
    reader->window = buf_bytes(&self->output);
    return true;
}

static void close_replacer(struct reader *reader)
{
    struct replacer *self = (struct replacer *)reader;
    buf_release(&self->input);
    buf_release(&self->output);
}

struct reader *conda_prefix_replace_binary(struct reader *source, const char *placeholder)
{
    struct replacer *self = memory_alloc(sizeof *self);
    *self = (struct replacer){{fill_replaced, close_replacer}, source, placeholder};
    return &self->reader;
}
