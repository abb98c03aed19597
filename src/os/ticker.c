// The ticker's thread, and how it parks without missing work.
#include "os/ticker.h"

#include "os/clock.h"
#include "os/thread.h"

enum { TICK_NS = 200000, TICKS_BEFORE_PARKING = 50 };

// Others store their work and then read `is_parked`, and this does the reverse, so one of the two sees the other.
static void park(ticker *self) {
    self->is_parked = true;
    if (self->tick(self->context)) self->is_parked = false;
    pthread_mutex_lock(&self->lock);
    while (self->is_parked && !self->must_stop) pthread_cond_wait(&self->wakes, &self->lock);
    pthread_mutex_unlock(&self->lock);
}

static void *keep_ticking(void *context) {
    ticker *self = context;
    for (park(self); !self->must_stop; park(self))
        for (int idle_ticks = 0; idle_ticks < TICKS_BEFORE_PARKING && !self->must_stop; clock_sleep(TICK_NS))
            idle_ticks = self->tick(self->context) ? 0 : idle_ticks + 1;
    return NULL;
}

bool ticker_start(ticker *self, const char *name, ticker_work *tick, void *context) {
    *self = (ticker){tick, context, .lock = PTHREAD_MUTEX_INITIALIZER, .wakes = PTHREAD_COND_INITIALIZER};
    return self->is_running = thread_start(&self->thread, name, keep_ticking, self);
}

void ticker_wake(ticker *self) {
    if (!self->is_parked) return;
    pthread_mutex_lock(&self->lock);
    self->is_parked = false;
    pthread_cond_signal(&self->wakes);
    pthread_mutex_unlock(&self->lock);
}

void ticker_stop(ticker *self) {
    if (!self->is_running) return;
    self->must_stop = true;
    ticker_wake(self);
    pthread_join(self->thread, NULL);
}
