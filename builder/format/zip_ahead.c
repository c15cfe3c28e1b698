#include "format/zip_ahead.h"

#include "base/memory.h"

#define BATCH_SIZE (2 * MIB)

/* The next BATCH_SIZE bytes or so. A larger member is spread over batches that must run one after another. */
struct batch {
    struct task task;
    struct batch *next;
    const struct zip *zip;
    const struct zip_member *const *members;
    size_t count;
    struct reader *open; /* the member that it starts or ends within */
    uint64_t offset;     /* in that member */
    struct buf content;
    struct error failure;
};

struct ahead {
    struct reader reader;
    const struct zip *zip;
    struct pool *pool;
    const struct zip_member *const *members; /* those that no batch has yet */
    size_t count;
    struct batch *forked; /* oldest first */
    unsigned forked_count;
    struct batch *lent;
};

static bool inflate_part(struct batch *batch, const struct zip_member *member, struct error *err)
{
    size_t len = MIN(member->size - batch->offset, BATCH_SIZE);
    if ((!batch->open && !zip_read(batch->zip, member, &batch->open, err)) ||
        !reader_read(batch->open, buf_reserve(&batch->content, len), len, err))
        return error_context(err, "reading `%s`", member->name);
    batch->content.len += len;
    batch->offset += len;
    if (batch->offset == member->size) {
        reader_release(&batch->open);
        batch->offset = 0;
    }
    return true;
}

static void inflate_batch(struct task *task)
{
    struct batch *batch = (struct batch *)task;
    for (size_t i = 0; i < batch->count; i++)
        if (!inflate_part(batch, batch->members[i], &batch->failure))
            return;
}

static void free_batch(struct batch *batch)
{
    if (batch) {
        reader_release(&batch->open);
        buf_release(&batch->content);
        error_clear(&batch->failure);
        free(batch);
    }
}

static struct batch *new_batch(const struct ahead *self, const struct zip_member *const *members,
                               size_t count)
{
    struct batch *batch = memory_alloc(sizeof *batch);
    *batch = (struct batch){{inflate_batch}, .zip = self->zip, .members = members, .count = count};
    return batch;
}

static void fork_at(struct ahead *self, struct batch **place, struct batch *batch)
{
    batch->next = *place;
    *place = batch;
    self->forked_count++;
    pool_fork(self->pool, &batch->task);
}

static void fork_next_members(struct ahead *self)
{
    size_t count = 1;
    for (uint64_t size = self->members[0]->size; count < self->count; size += self->members[count++]->size)
        if (size > BATCH_SIZE || self->members[count]->size > BATCH_SIZE - size)
            break;
    struct batch **last = &self->forked;
    while (*last)
        last = &(*last)->next;
    fork_at(self, last, new_batch(self, self->members, count));
    self->members += count;
    self->count -= count;
}

static void fork_rest_of_member(struct ahead *self, struct batch *before)
{
    struct batch *batch = new_batch(self, before->members, 1);
    batch->open = before->open;
    batch->offset = before->offset;
    before->open = nullptr;
    fork_at(self, &self->forked, batch);
}

static void join_oldest(struct ahead *self)
{
    free_batch(self->lent);
    self->lent = self->forked;
    self->forked = self->lent->next;
    self->forked_count--;
    pool_join(self->pool, &self->lent->task);
}

static bool fill_ahead(struct reader *reader, struct error *err)
{
    struct ahead *self = (struct ahead *)reader;
    while (!reader->window.len && (self->count || self->forked)) {
        while (self->count && self->forked_count < pool_threads(self->pool))
            fork_next_members(self);
        join_oldest(self);
        if (self->lent->failure.kind)
            return error_move(err, &self->lent->failure);
        if (self->lent->open)
            fork_rest_of_member(self, self->lent);
        reader->window = buf_bytes(&self->lent->content);
    }
    return true;
}

static void close_ahead(struct reader *reader)
{
    struct ahead *self = (struct ahead *)reader;
    while (self->forked)
        join_oldest(self);
    free_batch(self->lent);
}

struct reader *zip_read_ahead(const struct zip *zip, struct pool *pool,
                              const struct zip_member *const *members, size_t count)
{
    struct ahead *self = memory_alloc(sizeof *self);
    *self = (struct ahead){{fill_ahead, close_ahead}, zip, pool, members, count};
    return &self->reader;
}
