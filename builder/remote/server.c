#include "remote/server.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "remote/agent.h"
#include "remote/sync.h"
#include "ship/remote.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct server {
    struct context *ctx;
    struct remote remote;
    const char *host;
    const char *chosen_base; /* "" for the default */
    const char *base;        /* absolute */
    const char *agent;       /* its path below the base */
    bool in_job;
    struct strv srun_options;

    pid_t ssh;
    int to_agent, from_agent;
    struct wire *wire;
};

enum {
    STATUS_NO_AGENT = 97 /* start_script's */
};

/* Both scripts take the chosen base folder and the agent's path in it. */
#define FIND_BASE "base=${1:-${XDG_DATA_HOME:-$HOME/.local/share}/cudabox}\n"
static const char start_script[] = FIND_BASE "[ -x \"$base/$2\" ] || exit 97\n"
                                             "cd \"$base\" || exit\n"
                                             "[ -z \"$1\" ] || export CUDABOX_CACHE=\"$PWD/cache\"\n"
                                             "exec \"./$2\" serve";
static const char install_script[] = FIND_BASE
    "[ \"$(uname -sm)\" = \"$4\" ] || { echo \"it is $(uname -sm), and the agent is for $4\" >&2; exit 1; }\n"
    "mkdir -p \"$base/agents\" && part=$base/$2.$$ && cat >\"$part\" && [ $(wc -c <\"$part\") = \"$3\" ] &&\n"
    "chmod 755 \"$part\" && mv -f \"$part\" \"$base/$2\" || { rm -f \"$part\"; exit 1; }";

static bool load_agent(struct arena *arena, struct bytes *out, struct error *err)
{
    const char *file = getenv("CUDABOX_AGENT");
    if (file && *file)
        return file_read(arena, file, 256 * MIB, out, err);
    *out = embedded_file(EMBEDDED_AGENT);
    return out->data ||
           error_set(err, ERROR_HOST, "this cudabox was built without the agent that --on needs");
}

static bool install_agent(struct server *server, struct bytes packed, struct error *err)
{
    struct arena *arena = server->ctx->arena;
    scoped_reader struct reader *source = reader_from_bytes(packed);
    scoped_reader struct reader *decoder = codec_decoder(source);
    scoped_buf struct buf program = {};
    if (!reader_read_all(decoder, 256 * MIB, &program, err))
        return false;
    bool is_arm =
        program.len >= sizeof(Elf64_Ehdr) && ((const Elf64_Ehdr *)program.data)->e_machine == EM_AARCH64;

    ui_step(server->ctx->ui, "Sending", "the agent (%s) to %s", text_size(arena, program.len), server->host);
    struct ssh_script script = {install_script};
    strv_add(arena, &script.arguments, server->chosen_base, server->agent,
             arena_printf(arena, "%zu", program.len), is_arm ? "Linux aarch64" : "Linux x86_64");
    scoped_reader struct reader *input = reader_from_bytes(buf_bytes(&program));
    return ssh_run(server->remote.ssh, arena, &script, input, nullptr, err) ||
           error_hint(
               err, "`--on ssh://HOST/DIR` keeps cudabox's files in another folder, and CUDABOX_AGENT names "
                    "an agent that was built for another processor");
}

/* Gives the status of the session. */
static int hang_up(struct server *server)
{
    fd_release(&server->to_agent);
    fd_release(&server->from_agent);
    int status = server->ssh ? process_wait(server->ssh) : 0;
    server->ssh = 0;
    return status;
}

/* ssh does not heed the usual signals here, so it is not left to end by itself. */
static void close_server(void *argument)
{
    struct server *server = argument;
    if (server->ssh)
        kill(server->ssh, SIGKILL);
    hang_up(server);
}

static bool start_session(struct server *server, struct error *err)
{
    struct arena *arena = server->ctx->arena;
    int up[2], down[2];
    if (pipe2(up, O_CLOEXEC) != 0 || pipe2(down, O_CLOEXEC) != 0)
        return error_errno(err, errno, "cannot run `ssh`");
    scoped_fd int its_input = up[0], its_output = down[1];
    server->to_agent = up[1];
    server->from_agent = down[0];
    server->wire = wire_new(arena, server->from_agent, server->to_agent);

    struct ssh_script script = {start_script};
    strv_add(arena, &script.arguments, server->chosen_base, server->agent);
    const struct process ssh = {ssh_command(server->remote.ssh, arena, &script), .input = its_input,
                                .output = its_output, .outlasts_signals = true};
    return process_start(&ssh, &server->ssh, err);
}

static bool start_agent(struct server *server, struct error *err)
{
    struct unpack where;
    if (!start_session(server, err) || !wire_await_greeting(server->wire, err) ||
        !wire_expect(server->wire, MESSAGE_DONE, &where, err))
        return false;
    server->base = unpack_copy(server->ctx->arena, &where);
    return true;
}

static bool reach_agent(struct server *server, struct error *err)
{
    struct bytes agent;
    if (!load_agent(server->ctx->arena, &agent, err))
        return false;
    server->agent = arena_printf(server->ctx->arena, "agents/cudabox-%.16s", sha256_of(agent).hex);
    if (start_agent(server, err))
        return true;
    if (err->kind != ERROR_NETWORK || hang_up(server) != STATUS_NO_AGENT)
        return false;
    error_clear(err);
    if (!install_agent(server, agent, err))
        return false;
    if (start_agent(server, err) || err->kind != ERROR_NETWORK)
        return !err->kind;
    error_set(err, ERROR_HOST, "the agent was sent, but does not start");
    return error_hint(err, "if programs may not run from your home there, name another folder with "
                           "`--on ssh://HOST/DIR`");
}

/* Quotes group words, and nothing is expanded. */
static bool split_options(struct arena *arena, const char *text, struct strv *words, struct error *err)
{
    while (*(text += strspn(text, " \t\n"))) {
        scoped_buf struct buf word = {};
        char quote = 0;
        for (; *text && (quote || !strchr(" \t\n", *text)); text++)
            if (quote ? *text == quote : *text == '\'' || *text == '"')
                quote = (char)(quote ? 0 : *text);
            else
                buf_add(&word, text, 1);
        if (quote)
            return error_set(err, ERROR_USAGE, "a quote in --srun is not closed");
        strv_add(arena, words, buf_to_text(&word, arena));
    }
    return true;
}

bool server_open(struct context *ctx, const char *on, const char *srun, struct server **out,
                 struct error *err)
{
    struct server *server = *out = arena_make(ctx->arena, struct server);
    *server = (struct server){ctx, {ctx}, .in_job = srun, .to_agent = -1, .from_agent = -1};
    struct ssh_destination destination;
    struct ssh *ssh;
    if (!split_options(ctx->arena, srun ? srun : "", &server->srun_options, err) ||
        !ssh_parse(ctx->arena, on, &destination, err) || !ssh_open(ctx, &destination, &ssh, err))
        return false;
    server->remote.ssh = ssh;
    server->host = destination.host;
    server->chosen_base = destination.folder ? destination.folder : "";
    arena_defer(ctx->arena, close_server, server);
    return reach_agent(server, err) || error_context(err, "starting cudabox on %s", server->host);
}

static bool provide_image(struct server *server, const struct image *image, const char **reference,
                          struct error *err)
{
    struct arena *arena = server->ctx->arena;
    const char *layout = path_join(arena, server->base, AGENT_IMAGES);
    *reference = arena_printf(arena, "%s:%s", layout, remote_tag(arena, image));
    scoped_buf struct buf request = {};
    pack_text(&request, *reference);
    struct unpack has_it;
    return wire_send(server->wire, MESSAGE_HAS_IMAGE, buf_bytes(&request), err) &&
           wire_expect(server->wire, MESSAGE_DONE, &has_it, err) &&
           (unpack_number(&has_it) || remote_send_image(&server->remote, image, layout, err));
}

static struct strv agent_command(const struct server *server, const char *name, bool terminal)
{
    struct arena *arena = server->ctx->arena;
    struct strv argv = {};
    if (server->in_job) {
        strv_add(arena, &argv, "srun", terminal ? "--pty" : "--unbuffered");
        strv_add_array(arena, &argv, server->srun_options.items);
    }
    strv_add(arena, &argv, path_join(arena, server->base, server->agent), name);
    return argv;
}

/* For the agent's commands that print a JSON answer. */
static bool ask(struct server *server, struct relayed *command, json_t **answer, struct error *err)
{
    scoped_buf struct buf output = {};
    command->output = &output;
    int status;
    ui_progress_end(server->ctx->ui);
    bool ran = relay_run(server->wire, command, &status, err);
    command->output = nullptr;
    if (!ran)
        return error_context(err, "asking %s", server->host);
    /* A site's job prolog may print first. Of several tasks, the first answer counts. */
    const char *start = output.len ? strstr(output.data, AGENT_ANSWER) : nullptr;
    *answer = start ? json_keep(server->ctx->arena,
                                json_loads(start + strlen(AGENT_ANSWER), JSON_DISABLE_EOF_CHECK, nullptr))
                    : nullptr;
    return *answer || error_set(err, status == 130 ? ERROR_INTERRUPTED : ERROR_HOST,
                                "%s gave no answer: `%s` ended with status %d", server->host,
                                path_name(command->argv.items[0]), status);
}

bool server_survey(struct server *server, json_t **report, struct error *err)
{
    return ask(server, &(struct relayed){agent_command(server, "survey", false)}, report, err);
}

static void add_option(struct arena *arena, struct strv *argv, const char *name, const char *value)
{
    if (value)
        strv_add(arena, argv, name, value);
}

bool server_check(struct server *server, const struct image *image, const struct check_options *options,
                  json_t **report, struct error *err)
{
    struct arena *arena = server->ctx->arena;
    const char *reference;
    *report = nullptr;
    if (!provide_image(server, image, &reference, err))
        return false;
    struct relayed command = {agent_command(server, "suite", false), .errors = options->table};
    strv_add(arena, &command.argv, reference, "--quiet", options->table ? "--table" : nullptr);
    add_option(arena, &command.argv, "--engine", options->engine);
    add_option(arena, &command.argv, "--gpus", options->gpus);
    add_option(arena, &command.argv, "--only", options->only);
    ui_step(server->ctx->ui, "Checking", "%s on %s", image->name, server->host);
    json_t *answer;
    if (!ask(server, &command, &answer, err))
        return false;

    *report = json_object_get(answer, "report");
    json_object_set_new(*report, "host", json_string(server->host));
    int64_t kind = json_number(answer, "kind");
    if (kind == ERROR_NONE)
        return *report || wire_garbled(err);
    const char *cause = json_text(answer, "cause"), *hint = json_text(answer, "hint");
    error_set(err, kind > 0 && kind <= ERROR_INTERRUPTED ? (enum error_kind)kind : ERROR_HOST, "on %s: %s",
              server->host, cause ? cause : "the check failed");
    if (kind == ERROR_NO_GPU && !server->in_job)
        hint = "on a cluster's login node, add `--srun \"--gpus=1\"`; `cudabox probe --on HOST` shows what "
               "it has";
    return hint && error_hint(err, "%s", hint);
}

bool server_run(struct server *server, const struct image *image, const struct server_command *command,
                int *status, struct error *err)
{
    struct context *ctx = server->ctx;
    const char *reference;
    struct sync *sync = nullptr;
    if (!provide_image(server, image, &reference, err) ||
        (command->folder &&
         !(sync_open(ctx, server->wire, server->host, command->folder, &command->wanted, &sync, err) &&
           sync_send(sync, err))))
        return error_context(err, "preparing to run on %s", server->host);

    bool terminal = isatty(STDOUT_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp();
    struct relayed relayed = {agent_command(server, "run", terminal), command->env, terminal,
                              .takes_input = true};
    strv_add(ctx->arena, &relayed.argv, reference, "--name", image->name);
    strv_add_array(ctx->arena, &relayed.argv, command->arguments.items);
    ui_progress_end(ctx->ui);
    if (!relay_run(server->wire, &relayed, status, err)) {
        error_context(err, "running on %s", server->host);
        return error_hint(err, "the command was hung up on; the next run fetches the files that it wrote");
    }
    return !sync || sync_fetch(sync, err);
}
