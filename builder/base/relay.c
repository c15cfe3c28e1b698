#include "base/relay.h"

#include "base/bytes.h"
#include "base/memory.h"

#define BATCH_SIZE (1 * MIB)
#define LARGEST_BATCH (16 * MIB) /* a large write stays whole, so that the writer need not wait for it */

struct relay {
    struct writer writer;
    struct pool *pool;
    struct buf filling;
    size_t direct; /* how many more bytes go straight through, uncopied, since no thread was free */

    /* The task's own while it is forked. */
    struct task task;
    struct writer *out;
    struct buf passing;
    struct error failure;
};

static void pass_on(struct task *task)
{
    struct relay *self = CONTAINER_OF(task, struct relay, task);
    writer_write(self->out, self->passing.data, self->passing.len, &self->failure);
}

static bool is_busy(struct relay *self)
{
    return self->passing.len && !pool_is_done(self->pool, &self->task);
}

static bool join(struct relay *self, struct error *err)
{
    if (self->passing.len)
        pool_join(self->pool, &self->task);
    self->passing.len = 0;
    return !self->failure.kind || error_move(err, &self->failure);
}

static bool hand_over(struct relay *self, struct error *err)
{
    if (!join(self, err))
        return false;
    struct buf empty = self->passing;
    self->passing = self->filling;
    self->filling = empty;
    pool_fork(self->pool, &self->task);
    return true;
}

static bool write_later(struct writer *writer, struct bytes data, struct error *err)
{
    struct relay *self = (struct relay *)writer;
    if (!self->direct && !self->filling.len && !is_busy(self) && !pool_has_free_thread(self->pool))
        self->direct = BATCH_SIZE;
    if (self->direct) {
        self->direct -= MIN(self->direct, data.len);
        return join(self, err) && writer_write(self->out, data.data, data.len, err);
    }
    for (size_t len; data.len; bytes_skip(&data, len)) {
        len = MIN(data.len, LARGEST_BATCH);
        buf_add(&self->filling, data.data, len);
        if (self->filling.len >= BATCH_SIZE && !hand_over(self, err))
            return false;
    }
    return true;
}

static bool finish_relay(struct writer *writer, struct error *err)
{
    struct relay *self = (struct relay *)writer;
    size_t len = self->filling.len;
    self->filling.len = 0;
    return join(self, err) && writer_write(self->out, self->filling.data, len, err);
}

static void close_relay(struct writer *writer)
{
    struct relay *self = (struct relay *)writer;
    scoped_error struct error ignored = {};
    join(self, &ignored);
    buf_release(&self->filling);
    buf_release(&self->passing);
}

struct writer *relay_writer(struct pool *pool, struct writer *out)
{
    struct relay *self = memory_alloc(sizeof *self);
    *self = (struct relay){{write_later, finish_relay, close_relay}, pool, .task.run = pass_on, .out = out};
    return &self->writer;
}
