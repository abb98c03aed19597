// A thread that calls a function five times a millisecond while there is work, such as commands that nobody has
// submitted yet. Whoever adds work then takes no lock and wakes nothing. After 10 ms without any, the thread parks.
#ifndef PLAIT_OS_TICKER_H
#define PLAIT_OS_TICKER_H

#include <pthread.h>
#include <stdbool.h>

// Returns whether there is work. It runs with no lock held.
typedef bool ticker_work(void *context);

// All zeros before it starts.
typedef struct ticker {
    ticker_work *tick;
    void *context;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wakes;
    bool is_running;
    _Atomic bool is_parked, must_stop;
} ticker;

// False if the system refuses another thread.
bool ticker_start(ticker *self, const char *name, ticker_work *tick, void *context);

// Does nothing if it has not started.
void ticker_stop(ticker *self);

// Call it after the atomic store by which `tick` will see new work. The caller may hold any lock.
void ticker_wake(ticker *self);

#endif
