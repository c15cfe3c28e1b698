#include "remote/relay.h"

#include "base/bytes.h"
#include "base/file.h"
#include "engine/foreground.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

enum {
    CHUNK = 64 * KIB,
    /* Less than ssh buffers, so that sending input never blocks while the agent waits to send output. */
    MOST_UNTAKEN = 512 * KIB,
};

struct relay {
    struct wire *wire;
    const struct relayed *command;
    int signals;
    bool reads_input, writes_output, ended;
    size_t untaken;
    int status;
};

static void pack_size(struct buf *out)
{
    struct winsize size = {};
    ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    pack_number(out, size.ws_row);
    pack_number(out, size.ws_col);
}

static bool send_request(struct wire *wire, const struct relayed *command, struct error *err)
{
    scoped_buf struct buf request = {};
    pack_texts(&request, &command->argv);
    pack_texts(&request, &command->env);
    pack_number(&request, command->terminal);
    pack_number(&request, command->terminal && isatty(STDERR_FILENO));
    pack_size(&request);
    return wire_send(wire, MESSAGE_RUN, buf_bytes(&request), err) &&
           (command->takes_input || wire_send(wire, MESSAGE_INPUT, (struct bytes){}, err));
}

static bool pass_input(struct relay *relay, struct error *err)
{
    uint8_t data[CHUNK];
    ssize_t len = read(STDIN_FILENO, data, sizeof data);
    if (len < 0 && (errno == EINTR || errno == EAGAIN))
        return true;
    struct bytes input = {data, len > 0 ? (size_t)len : 0};
    relay->reads_input = len > 0;
    relay->untaken += input.len;
    return wire_send(relay->wire, MESSAGE_INPUT, input, err);
}

static bool pass_signal(const struct relay *relay, struct error *err)
{
    struct signalfd_siginfo received;
    if (read(relay->signals, &received, sizeof received) != sizeof received || received.ssi_signo == SIGCHLD)
        return true;
    scoped_buf struct buf content = {};
    if (received.ssi_signo == SIGWINCH) {
        pack_size(&content);
        return wire_send(relay->wire, MESSAGE_RESIZE, buf_bytes(&content), err);
    }
    pack_number(&content, received.ssi_signo);
    pack_number(&content, received.ssi_code == SI_KERNEL);
    return wire_send(relay->wire, MESSAGE_SIGNAL, buf_bytes(&content), err);
}

/* Our streams may be shared with a program that has made them non-blocking, as ssh does. */
static bool write_all(int fd, struct bytes data)
{
    while (data.len) {
        ssize_t written = write(fd, data.data, data.len);
        if (written > 0)
            bytes_skip(&data, (size_t)written);
        else if (errno == EAGAIN || errno == EINTR)
            poll(&(struct pollfd){fd, POLLOUT}, 1, -1);
        else
            return false;
    }
    return true;
}

static bool show_output(struct relay *relay, struct bytes data, struct error *err)
{
    if (relay->command->output) {
        buf_add(relay->command->output, data.data, data.len);
        return true;
    }
    if (!relay->writes_output || write_all(STDOUT_FILENO, data))
        return true;
    relay->writes_output = false;
    return errno == EPIPE || errno == EIO ? wire_send(relay->wire, MESSAGE_CLOSE, (struct bytes){}, err)
                                          : error_errno(err, errno, "cannot write the command's output");
}

static bool take_message(struct relay *relay, struct error *err)
{
    struct message message;
    if (!wire_receive(relay->wire, &message, err))
        return false;
    switch (message.type) {
    case MESSAGE_OUTPUT:
        return show_output(relay, message.content.rest, err);
    case MESSAGE_ERRORS:
        write_all(relay->command->errors ? relay->command->errors : STDERR_FILENO, message.content.rest);
        return true;
    case MESSAGE_INPUT:
        relay->untaken -= unpack_number(&message.content);
        return true;
    case MESSAGE_DONE:
        relay->status = (int)unpack_number(&message.content);
        relay->ended = true;
        return true;
    default:
        return wire_garbled(err);
    }
}

static bool step(struct relay *relay, struct error *err)
{
    /* A job in the background would be stopped for reading its terminal. */
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    bool reads =
        relay->reads_input && relay->untaken < MOST_UNTAKEN && (foreground < 0 || foreground == getpgrp());
    struct pollfd ready[] = {
        {relay->signals, POLLIN}, {reads ? STDIN_FILENO : -1, POLLIN}, {relay->wire->in, POLLIN}};
    if (!wire_flush(relay->wire, err))
        return false;
    bool has_message = wire_has_more(relay->wire);
    poll(ready, ARRAY_LEN(ready), has_message ? 0 : -1);
    return (!ready[0].revents || pass_signal(relay, err)) && (!ready[1].revents || pass_input(relay, err)) &&
           (!(has_message || ready[2].revents) || take_message(relay, err));
}

bool relay_run(struct wire *wire, const struct relayed *command, int *status, struct error *err)
{
    struct foreground foreground;
    foreground_begin(&foreground);
    sigaddset(&foreground.held, SIGWINCH);
    pthread_sigmask(SIG_BLOCK, &foreground.held, nullptr);
    scoped_fd int signals = signalfd(-1, &foreground.held, SFD_CLOEXEC);

    struct termios cooked, raw;
    bool is_raw = command->terminal && tcgetattr(STDIN_FILENO, &cooked) == 0;
    if (is_raw) {
        raw = cooked;
        cfmakeraw(&raw);
        tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    }
    struct relay relay = {wire, command, signals, .reads_input = command->takes_input, .writes_output = true};
    bool going = send_request(wire, command, err);
    while (going && !relay.ended)
        going = step(&relay, err);
    if (is_raw)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &cooked);
    foreground_end(&foreground);
    *status = relay.status;
    return going;
}
