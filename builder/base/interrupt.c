#include "base/interrupt.h"

#include <signal.h>
#include <stdatomic.h>

/* The only mutable global: a signal handler can reach nothing else. */
static atomic_bool interrupted;

static void remember(int number)
{
    (void)number;
    interrupted = true;
}

/* Unlike SIG_IGN, a handler is not inherited by the programs that cudabox starts. */
static void disregard(int number)
{
    (void)number;
}

void interrupt_watch(void)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < ARRAY_LEN(stops); i++) {
        struct sigaction before;
        sigaction(stops[i], nullptr, &before);
        if (before.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(stops[i], &(struct sigaction){.sa_handler = remember, .sa_flags = SA_RESETHAND},
                      nullptr);
    }
    signal(SIGPIPE, disregard);
    signal(SIGXFSZ, disregard);
}

bool interrupt_check(struct error *err)
{
    return !interrupted || error_set(err, ERROR_INTERRUPTED, "interrupted");
}
