#include "program.h"

#include "../cuda/explain.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CANNOT_RUN = 127,
};

bool tail_read(struct tail *tail, int fd)
{
    const size_t half = sizeof tail->text / 2;
    if (tail->length == sizeof tail->text - 1) {
        tail->length -= half;
        memmove(tail->text, tail->text + half, tail->length + 1);
    }
    ssize_t count = read(fd, tail->text + tail->length, sizeof tail->text - 1 - tail->length);
    if (count <= 0)
        return false;
    for (; count > 0; count--, tail->length++)
        if (tail->text[tail->length] == '\0')
            tail->text[tail->length] = ' ';
    tail->text[tail->length] = '\0';
    return true;
}

void tail_cause(const struct tail *tail, char *line, size_t size)
{
    bool found_error = false;
    *line = '\0';
    for (const char *text = tail->text + strspn(tail->text, " \r\n"); *text; text += strspn(text, " \r\n")) {
        size_t length = strcspn(text, "\r\n");
        bool is_error = memmem(text, length, "rror:", strlen("rror:")) != nullptr;
        if (is_error || !found_error)
            snprintf(line, size, "%.*s", (int)length, text);
        found_error |= is_error;
        text += length;
    }
}

void program_describe_end(int status, char *text, size_t size)
{
    if (WIFSIGNALED(status))
        snprintf(text, size, "was killed by signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        snprintf(text, size, "exited with status %d", WEXITSTATUS(status));
}

bool program_find(const char *name, char path[PATH_MAX])
{
    for (const char *folder = getenv("PATH"); folder && *folder; folder += strspn(folder, ":")) {
        int length = (int)strcspn(folder, ":");
        struct stat file;
        snprintf(path, PATH_MAX, "%.*s/%s", length, folder, name);
        if (stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0)
            return true;
        folder += length;
    }
    return false;
}

static int cannot_start(struct tail *output)
{
    output->length = (size_t)snprintf(output->text, sizeof output->text, "cannot start: %s", strerror(errno));
    return W_EXITCODE(CANNOT_RUN, 0);
}

int program_run(const char *const argv[], struct tail *output)
{
    int ends[2];
    *output = (struct tail){};
    if (pipe2(ends, O_CLOEXEC) != 0)
        return cannot_start(output);

    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        execv(argv[0], (char *const *)argv);
        perror(argv[0]);
        _exit(CANNOT_RUN);
    }

    int status = child < 0 ? cannot_start(output) : 0;
    close(ends[1]);
    for (bool more = true; more;)
        more = tail_read(output, ends[0]);
    close(ends[0]);
    if (child > 0)
        waitpid(child, &status, 0);
    return status;
}

bool program_failed(struct trial *trial, const char *name, int status, const struct tail *output)
{
    char end[128];
    char cause[512];
    program_describe_end(status, end, sizeof end);
    tail_cause(output, cause, sizeof cause);
    explain_text(trial, output->text);
    return trial_fail(trial, "%s %s: %s", name, end, *cause ? cause : "it printed nothing");
}
