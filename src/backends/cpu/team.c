// Lasting threads that help the calling thread with one task at a time.
#include "backends/cpu/team.h"

#include <signal.h>

static void *help(void *argument) {
    team *crew = argument;
    pthread_mutex_lock(&crew->lock);
    while (!crew->stopping) {
        if (!crew->free_seats) {
            pthread_cond_wait(&crew->invited, &crew->lock);
            continue;
        }
        uint32_t seat = crew->free_seats--;
        crew->working++;
        pthread_mutex_unlock(&crew->lock);
        crew->task(crew->context, seat);
        pthread_mutex_lock(&crew->lock);
        crew->free_seats = 0; // the work has run out
        if (--crew->working == 0) pthread_cond_signal(&crew->finished);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

void team_start(team *crew, uint32_t size) {
    *crew = (team){.size = 1,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .invited = PTHREAD_COND_INITIALIZER,
                   .finished = PTHREAD_COND_INITIALIZER};
    // The helpers inherit a full mask, so that the host's signals go to the host's threads.
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    while (crew->size < size && pthread_create(&crew->helpers[crew->size - 1], NULL, help, crew) == 0)
        pthread_setname_np(crew->helpers[crew->size++ - 1], "plait-cpu");
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

void team_stop(team *crew) {
    pthread_mutex_lock(&crew->lock);
    crew->stopping = true;
    pthread_cond_broadcast(&crew->invited);
    pthread_mutex_unlock(&crew->lock);
    for (uint32_t i = 0; i + 1 < crew->size; i++) pthread_join(crew->helpers[i], NULL);
    pthread_cond_destroy(&crew->finished);
    pthread_cond_destroy(&crew->invited);
    pthread_mutex_destroy(&crew->lock);
}

void team_run(team *crew, uint32_t seats, team_task *task, void *context) {
    if (seats <= 1) {
        task(context, 0);
        return;
    }
    pthread_mutex_lock(&crew->lock);
    crew->task = task;
    crew->context = context;
    crew->free_seats = seats - 1;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_broadcast(&crew->invited);

    task(context, 0);

    // Taking the free seats away spares a short task the wait for helpers that are still waking.
    pthread_mutex_lock(&crew->lock);
    crew->free_seats = 0;
    while (crew->working) pthread_cond_wait(&crew->finished, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}
