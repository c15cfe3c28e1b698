#include "ship/ssh.h"

#include "base/file.h"
#include "base/text.h"
#include "base/url.h"
#include "fetch/http.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define START_MARK "--cudabox--"

enum {
    SSH_BROKEN = 255 /* the exit status when the connection fails */
};

struct ssh {
    const char *host;
    struct strv options;
    const char *sockets; /* the folder of our own shared connection; null if the user's is used */
};

static bool parse_url(struct arena *arena, const char *rest, struct ssh_destination *out)
{
    size_t len = strcspn(rest, "/");
    char *host = arena_copy(arena, rest, len), *sign = strrchr(host, '@'), *name = sign ? sign + 1 : host;
    char *bracket = *name == '[' ? strchr(name, ']') : nullptr,
         *colon = strchr(bracket ? bracket : name, ':');
    if (sign && memchr(host, ':', (size_t)(sign - host)))
        return false;
    if (colon) {
        *colon = '\0';
        out->port = colon + 1;
    }
    out->host = bracket ? arena_printf(arena, "%.*s%.*s", (int)(name - host), host, (int)(bracket - name - 1),
                                       name + 1)
                        : host;
    const char *path = rest + len;
    if (text_equal(path, "/~") || text_starts_with(path, "/~/"))
        out->folder = arena_printf(arena, ".%s", path + 2);
    else if (*path)
        out->folder = path;
    return *name && (!colon || (*out->port && !out->port[strspn(out->port, "0123456789")]));
}

bool ssh_parse(struct arena *arena, const char *text, struct ssh_destination *out, struct error *err)
{
    const char *rest = text_after(text, "ssh://");
    *out = (struct ssh_destination){text};
    if ((!rest || parse_url(arena, rest, out)) && *out->host && *out->host != '-' &&
        !strpbrk(out->host, " \t\n/"))
        return true;
    error_set(err, ERROR_USAGE, "`%s` is not an ssh destination", url_scrub(arena, text));
    return error_hint(err, "write HOST, or ssh://[USER@]HOST[:PORT]/DIR; /~/DIR is in your home there");
}

const char *ssh_host(const struct ssh *ssh)
{
    return ssh->host;
}

static struct strv command_with(const struct ssh *ssh, struct arena *arena, const char *option)
{
    struct strv argv = {};
    strv_add(arena, &argv, "ssh");
    strv_add_array(arena, &argv, ssh->options.items);
    strv_add(arena, &argv, option, "--", ssh->host);
    return argv;
}

/* The login shell may be csh or fish, which quote differently. So the script travels as a printf format with
 * no character that any shell takes for special inside single quotes. */
static const char *for_any_shell(struct arena *arena, const char *script)
{
    scoped_buf struct buf line = {};
    buf_add_text(&line, "exec sh -c 'eval \"$(printf \"$0\")\"' '");
    for (; *script; script++)
        if (isprint((unsigned char)*script) && !strchr("'\\%!", *script))
            buf_add(&line, script, 1);
        else
            buf_printf(&line, "\\%03o", (unsigned char)*script);
    buf_add_text(&line, "'");
    return buf_to_text(&line, arena);
}

const char *const *ssh_command(const struct ssh *ssh, struct arena *arena, const struct ssh_script *script)
{
    struct strv argv = command_with(ssh, arena, "-T");
    const char *text =
        arena_printf(arena, "set -- %s\n%s", text_shell_command(arena, &script->arguments), script->text);
    strv_add(arena, &argv, for_any_shell(arena, text));
    return argv.items;
}

/* All of it if there is no mark. */
static struct bytes after_mark(struct bytes printed)
{
    const uint8_t *mark = memmem(printed.data, printed.len, START_MARK, strlen(START_MARK));
    size_t noise = mark ? (size_t)(mark - printed.data) + strlen(START_MARK) : 0;
    return (struct bytes){printed.data + noise, printed.len - noise};
}

static bool feed(void *reader, struct writer *input, struct error *err)
{
    return !reader || reader_copy(reader, TO_THE_END, input, err);
}

bool ssh_capture(const struct ssh *ssh, struct arena *arena, const struct ssh_script *script,
                 struct reader *input, struct process_result *out, struct error *err)
{
    struct ssh_script marked = {
        arena_printf(arena, "printf %%s '" START_MARK "'; printf %%s '" START_MARK "' >&2\n%s", script->text),
        script->arguments};
    if (!process_feed(arena, &(struct process){ssh_command(ssh, arena, &marked)}, feed, input, out, err))
        return false;
    out->output = after_mark(out->output);
    out->errors = text_trim(arena, (const char *)after_mark(text_bytes(out->errors)).data);
    return out->status != SSH_BROKEN || error_set(err, ERROR_NETWORK, "the connection to `%s` failed%s%s",
                                                  ssh->host, *out->errors ? ": " : "", out->errors);
}

bool ssh_run(const struct ssh *ssh, struct arena *arena, const struct ssh_script *script,
             struct reader *input, const char **output, struct error *err)
{
    struct process_result result;
    if (!ssh_capture(ssh, arena, script, input, &result, err))
        return false;
    if (result.status != 0)
        return error_set(err, ERROR_HOST, "on `%s`: %s", ssh->host,
                         *result.errors
                             ? result.errors
                             : arena_printf(arena, "a command failed with status %d", result.status));
    if (output)
        *output = (const char *)result.output.data;
    return true;
}

static void disconnect(void *argument)
{
    const struct ssh *ssh = argument;
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error ends_by_itself = {};
    process_run(arena, &(struct process){command_with(ssh, arena, "-Oexit").items}, nullptr, &ends_by_itself);
    folder_remove(ssh->sockets, &ends_by_itself);
}

/* A user who shares connections already, to type one second factor a day, keeps theirs. */
static bool share_connection(struct arena *arena, struct ssh *ssh, const char *settings, struct error *err)
{
    if (strstr(settings, "\ncontrolpath "))
        return true;
    char *sockets = arena_strdup(arena, "/tmp/cudabox-ssh-XXXXXX"); /* a socket's path must be short */
    if (!mkdtemp(sockets))
        return error_errno(err, errno, "cannot create a folder in /tmp");
    ssh->sockets = sockets;
    strv_add(arena, &ssh->options, "-oControlMaster=auto", "-oControlPersist=600",
             arena_printf(arena, "-oControlPath=%s/s", sockets));
    arena_defer(arena, disconnect, ssh);
    return true;
}

bool ssh_open(struct context *ctx, const struct ssh_destination *destination, struct ssh **out,
              struct error *err)
{
    struct arena *arena = ctx->arena;
    struct ssh *ssh = *out = arena_make(arena, struct ssh);
    ssh->host = destination->host;
    strv_add(arena, &ssh->options, "-oRemoteCommand=none", "-oClearAllForwardings=yes");
    if (destination->port)
        strv_add(arena, &ssh->options, "-p", destination->port);
    const char *settings;
    if (!process_run(arena, &(struct process){command_with(ssh, arena, "-G").items}, &settings, err))
        return err->kind == ERROR_NOT_FOUND && error_hint(err, "install OpenSSH's client");
    if (strstr(settings, "\nserveraliveinterval 0\n")) /* or a dead line would never be noticed */
        strv_add(arena, &ssh->options, "-oServerAliveInterval=15");
    /* Through a jump host the limit would also count the time that the user takes to log in there. */
    if (strstr(settings, "\nconnecttimeout none\n") && !strstr(settings, "\nproxyjump ") &&
        !strstr(settings, "\nproxycommand "))
        strv_add(arena, &ssh->options, arena_printf(arena, "-oConnectTimeout=%.0f", http_patience()));
    return share_connection(arena, ssh, settings, err) &&
           (ssh_run(ssh, arena, &(struct ssh_script){":"}, nullptr, nullptr, err) ||
            error_hint(err, "check that `ssh %s` works", ssh->host));
}
