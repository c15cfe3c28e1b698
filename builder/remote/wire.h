/* The messages between cudabox and its agent on a server. They cross one ssh session, and both ends come from
 * the same build. Contents are pack.h records. */
#pragma once

#include "base/pack.h"
#include "base/stream.h"
#include "base/vec.h"

/* Printed by the agent first, since a login's start-up files may have printed before it. */
#define WIRE_GREETING "\n--cudabox agent--\n"

enum message_type {
    MESSAGE_ERROR = 1, /* the agent's last */
    MESSAGE_DONE,      /* an answer, or the end of a file's data */

    MESSAGE_HAS_IMAGE,
    MESSAGE_OPEN, /* a workspace */
    MESSAGE_LIST,
    MESSAGE_GET, /* answered by a MESSAGE_FILE for each path */
    MESSAGE_FILE,
    MESSAGE_DATA,
    MESSAGE_REMOVE,
    MESSAGE_SETTLE, /* answered with the stamps of the files that have come */

    MESSAGE_RUN,   /* answered by MESSAGE_DONE with the status, after any number of the following */
    MESSAGE_INPUT, /* empty at the end; the agent's reply counts the bytes that the command took */
    MESSAGE_OUTPUT,
    MESSAGE_ERRORS,
    MESSAGE_CLOSE, /* nobody reads the output any more */
    MESSAGE_SIGNAL,
    MESSAGE_RESIZE,
};

struct message {
    enum message_type type;
    struct unpack content; /* lasts until the next one is received */
};

struct wire {
    int in, out;
    struct reader *reader;
    struct buf received, unsent;
};

/* Borrows the descriptors. It lasts as long as the arena. */
struct wire *wire_new(struct arena *arena, int in, int out);

/* Small messages are held back until the next flush or receive. */
bool wire_send(struct wire *wire, enum message_type type, struct bytes content, struct error *err);
bool wire_send_number(struct wire *wire, enum message_type type, uint64_t number, struct error *err);
bool wire_flush(struct wire *wire, struct error *err);

/* Fails with the far side's error if that is what comes, and with ERROR_NETWORK if the line is closed. */
bool wire_receive(struct wire *wire, struct message *out, struct error *err);
bool wire_expect(struct wire *wire, enum message_type type, struct unpack *content, struct error *err);
/* Whether a message has begun to arrive, which polling `in` would not show. */
bool wire_has_more(const struct wire *wire);
bool wire_await_greeting(struct wire *wire, struct error *err);
void wire_send_error(struct wire *wire, const struct error *failure);
/* For a message that makes no sense. Returns false. */
bool wire_garbled(struct error *err);

void pack_texts(struct buf *out, const struct strv *texts);
/* These copy, and never give null. */
const char *unpack_copy(struct arena *arena, struct unpack *in);
struct strv unpack_texts(struct arena *arena, struct unpack *in);
