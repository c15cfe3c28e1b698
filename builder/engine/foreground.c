#include "engine/foreground.h"

#include <sys/wait.h>
#include <unistd.h>

void foreground_begin(struct foreground *foreground)
{
    static const int held[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigemptyset(&foreground->held);
    for (size_t i = 0; i < ARRAY_LEN(held); i++)
        sigaddset(&foreground->held, held[i]);
    signal(SIGCHLD, SIG_DFL); /* ignoring it is inherited, and would leave no status to collect */
    pthread_sigmask(SIG_BLOCK, &foreground->held, &foreground->before);
}

/* The terminal signals the whole process group, but tells only the session's leader of a hang-up. */
static bool child_got_it_too(const siginfo_t *received, pid_t child)
{
    return received->si_code == SI_KERNEL && received->si_signo != SIGHUP && getpgid(child) == getpgrp();
}

int foreground_wait(const struct foreground *foreground, pid_t child)
{
    for (;;) {
        siginfo_t ended = {}, received;
        if (waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid)
            return process_wait(child);
        if (sigwaitinfo(&foreground->held, &received) > 0 && received.si_signo != SIGCHLD &&
            !child_got_it_too(&received, child))
            kill(child, received.si_signo);
    }
}

void foreground_end(const struct foreground *foreground)
{
    /* What is still pending was meant for the child. */
    while (sigtimedwait(&foreground->held, nullptr, &(struct timespec){}) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &foreground->before, nullptr);
}

bool foreground_run(const struct process *process, int *status, struct error *err)
{
    struct foreground foreground;
    foreground_begin(&foreground);
    pid_t child;
    bool started = process_start(process, &child, err);
    if (started)
        *status = foreground_wait(&foreground, child);
    foreground_end(&foreground);
    return started;
}
