#include "remote/agent.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "image/image.h"
#include "remote/listing.h"
#include "remote/relay.h"
#include "remote/transfer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct agent {
    struct context *ctx;
    struct wire *wire;
    const char *base;
    const char *folder; /* the open workspace; at first an empty one */
    struct buf stamps;  /* of what has come since the last MESSAGE_SETTLE */
};

static bool has_image(struct agent *agent, struct unpack *request, struct error *err)
{
    scoped_error struct error absent = {};
    const char *reference = unpack_copy(agent->ctx->arena, request);
    struct image image;
    bool whole = image_read_layout(agent->ctx, reference, HOST_ARCH, &image, &absent);
    for (size_t i = 0; whole && i < image.layers.len; i++)
        whole = file_exists(image.layers.items[i].file);
    return wire_send_number(agent->wire, MESSAGE_DONE, whole, err);
}

/* The token tells this folder from one that was deleted, of which the far side may still have a ledger. */
static bool open_workspace(struct agent *agent, struct unpack *request, struct error *err)
{
    struct arena *arena = agent->ctx->arena;
    agent->folder =
        arena_printf(arena, "%s/" AGENT_WORK "/%s", agent->base, path_name(unpack_copy(arena, request)));
    const char *token_file = arena_printf(arena, "%s.token", agent->folder);
    const char *fresh = arena_printf(arena, "%08x%08x", arc4random(), arc4random());
    struct bytes token;
    bool is_known = file_exists(agent->folder) && file_exists(token_file);
    if ((!is_known &&
         !(file_write(token_file, text_bytes(fresh), 0600, err) && folder_make(agent->folder, err))) ||
        !file_read(arena, token_file, KIB, &token, err))
        return false;
    scoped_buf struct buf answer = {};
    pack_text(&answer, agent->folder);
    pack_bytes(&answer, token);
    return wire_send(agent->wire, MESSAGE_DONE, buf_bytes(&answer), err);
}

static bool list(struct agent *agent, struct unpack *request, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct listing_rules rules = listing_rules_unpack(arena, request);
    struct listing listing;
    if (!listing_scan(arena, agent->folder, &rules, &listing, err))
        return false;
    scoped_buf struct buf answer = {};
    listing_pack(&answer, &listing);
    return wire_send(agent->wire, MESSAGE_DONE, buf_bytes(&answer), err);
}

static bool send_files(struct agent *agent, struct unpack *request, struct error *err)
{
    struct strv paths = unpack_texts(agent->ctx->arena, request);
    uint64_t stamp;
    vec_each(path, &paths)
        if (!transfer_send(agent->wire, agent->folder, *path, &stamp, err))
            return false;
    return true;
}

static bool take_file(struct agent *agent, struct unpack *header, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_arrival struct arrival arrival = {};
    if (!transfer_receive(arena, agent->wire, header, agent->folder, &arrival, err))
        return false;
    if (arrival.stamp == STAMP_MISSING)
        return true;
    uint64_t stamp;
    if (!arrival_put(&arrival, arrival.place, &stamp, err))
        return false;
    pack_number(&agent->stamps, stamp);
    return true;
}

static bool settle(struct agent *agent, struct error *err)
{
    bool sent = wire_send(agent->wire, MESSAGE_DONE, buf_bytes(&agent->stamps), err);
    buf_release(&agent->stamps);
    return sent;
}

static bool answer(struct agent *agent, struct message *message, struct error *err)
{
    struct unpack *content = &message->content;
    switch (message->type) {
    case MESSAGE_HAS_IMAGE:
        return has_image(agent, content, err);
    case MESSAGE_OPEN:
        return open_workspace(agent, content, err);
    case MESSAGE_LIST:
        return list(agent, content, err);
    case MESSAGE_GET:
        return send_files(agent, content, err);
    case MESSAGE_FILE:
        return take_file(agent, content, err);
    case MESSAGE_REMOVE: {
        const char *path = unpack_copy(agent->ctx->arena, content);
        transfer_remove(agent->folder, path, unpack_number(content));
        return true;
    }
    case MESSAGE_SETTLE:
        return settle(agent, err);
    case MESSAGE_RUN:
        return relay_serve(agent->wire, content, agent->folder, err);
    default: /* input or a signal for a command that has just ended */
        return true;
    }
}

/* Users' files stay private to them, whatever the server's umask. */
static bool prepare(struct agent *agent, struct error *err)
{
    struct arena *arena = agent->ctx->arena;
    agent->folder = arena_printf(arena, "%s/" AGENT_WORK "/none", agent->base);
    if (!folder_make(agent->folder, err))
        return false;
    chmod(path_join(arena, agent->base, AGENT_WORK), 0700);
    scoped_buf struct buf where = {};
    pack_text(&where, agent->base);
    return wire_send(agent->wire, MESSAGE_DONE, buf_bytes(&where), err);
}

void agent_serve(struct context *ctx)
{
    scoped_free char *base = memory_check(getcwd(nullptr, 0));
    scoped_error struct error err = {};
    struct agent agent = {ctx, wire_new(ctx->arena, STDIN_FILENO, STDOUT_FILENO), base};
    buf_add_text(&agent.wire->unsent, WIRE_GREETING);
    struct message message;
    for (bool going = prepare(&agent, &err); going;)
        going = wire_receive(agent.wire, &message, &err) && answer(&agent, &message, &err);
    if (err.kind != ERROR_NETWORK)
        wire_send_error(agent.wire, &err);
    buf_release(&agent.stamps);
}
