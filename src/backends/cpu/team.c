// Lasting threads that help the calling thread with one task at a time. Whoever waits looks for a moment before it
// sleeps, since one launch often follows another at once, and waking takes longer than many launches.
#include "backends/cpu/team.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/thread.h"

enum { SPIN_NANOSECONDS = 50000 };

// The fields of `state`.
enum { ONE_WORKING = 1, ONE_FREE_SEAT = 1 << 12, STOPPING = 1 << 24 };
enum { WORKING = ONE_FREE_SEAT - ONE_WORKING, FREE_SEATS = STOPPING - ONE_FREE_SEAT };

// Until some of the `field` bits are set, or if not `wanted`, none. It yields as it looks, in case the thread that it
// waits for needs this core.
static void await(team *crew, team_waiters *waiters, uint32_t field, bool wanted) {
    for (uint64_t end = 0; ((crew->state & field) != 0) != wanted; sched_yield()) {
        if (!end) end = clock_now() + SPIN_NANOSECONDS;
        if (clock_now() < end) continue;
        pthread_mutex_lock(&crew->lock);
        waiters->sleeping++;
        while (((crew->state & field) != 0) != wanted) pthread_cond_wait(&waiters->woken, &crew->lock);
        waiters->sleeping--;
        pthread_mutex_unlock(&crew->lock);
        return;
    }
}

// After a change to `state`.
static void wake(team *crew, team_waiters *waiters, uint32_t count) {
    uint32_t sleeping = waiters->sleeping;
    if (!sleeping) return;
    pthread_mutex_lock(&crew->lock);
    pthread_mutex_unlock(&crew->lock);
    if (count >= sleeping) pthread_cond_broadcast(&waiters->woken);
    for (uint32_t i = 0; count < sleeping && i < count; i++) pthread_cond_signal(&waiters->woken);
}

static void *help(void *argument) {
    team *crew = argument;
    for (;;) {
        await(crew, &crew->helping, FREE_SEATS | STOPPING, true);
        uint32_t seen = crew->state;
        if (seen & STOPPING) return NULL;
        if (!(seen & FREE_SEATS) ||
            !atomic_compare_exchange_weak(&crew->state, &seen, seen - ONE_FREE_SEAT + ONE_WORKING))
            continue;
        crew->task(crew->context, (seen & FREE_SEATS) / ONE_FREE_SEAT);
        crew->state &= ~(uint32_t)FREE_SEATS; // the work has run out
        if (((crew->state -= ONE_WORKING) & WORKING) == 0) wake(crew, &crew->calling, 1);
    }
}

void team_start(team *crew, uint32_t size) {
    *crew = (team){.size = 1,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .helping.woken = PTHREAD_COND_INITIALIZER,
                   .calling.woken = PTHREAD_COND_INITIALIZER};
    while (crew->size < size && thread_start(&crew->helpers[crew->size - 1], "plait-cpu", help, crew)) crew->size++;
}

void team_stop(team *crew) {
    crew->state = STOPPING;
    wake(crew, &crew->helping, crew->size);
    for (uint32_t i = 0; i + 1 < crew->size; i++) pthread_join(crew->helpers[i], NULL);
    pthread_cond_destroy(&crew->calling.woken);
    pthread_cond_destroy(&crew->helping.woken);
    pthread_mutex_destroy(&crew->lock);
}

void team_run(team *crew, uint32_t seats, team_task *task, void *context) {
    if (seats <= 1) {
        task(context, 0);
        return;
    }
    crew->task = task;
    crew->context = context;
    crew->state = (seats - 1) * ONE_FREE_SEAT;
    wake(crew, &crew->helping, seats - 1);

    task(context, 0);

    // Taking the free seats away spares a short task the wait for helpers that are still waking.
    crew->state &= ~(uint32_t)FREE_SEATS;
    await(crew, &crew->calling, WORKING, false);
}
