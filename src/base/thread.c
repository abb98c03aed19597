// Threads of the library's own.
#include "base/thread.h"

#include <signal.h>

bool thread_start(pthread_t *out_thread, const char *name, void *(*work)(void *context), void *context) {
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    bool started = pthread_create(out_thread, NULL, work, context) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (started) pthread_setname_np(*out_thread, name);
    return started;
}
