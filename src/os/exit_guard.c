// The exit guard is a lock that background threads hold for reading, and that an exit handler takes for writing.
#include "os/exit_guard.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

static void close_guard(void) {
    pthread_rwlock_wrlock(&lock);
}

static void reopen_in_child(void) {
    lock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
}

static void install(void) {
    atexit(close_guard);
    pthread_atfork(NULL, NULL, reopen_in_child);
}

void exit_guard_install(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
}

bool exit_guard_enter(void) {
    return pthread_rwlock_tryrdlock(&lock) == 0;
}

void exit_guard_leave(void) {
    pthread_rwlock_unlock(&lock);
}
