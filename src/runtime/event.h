// Points in a queue's work that can be waited for.
#ifndef PLAIT_RUNTIME_EVENT_H
#define PLAIT_RUNTIME_EVENT_H

#include "runtime/pool.h"

typedef struct milestone {
    work_queue *queue;
    lane_part *event; // for event_release(), after a failure too
    uint64_t serial;
} milestone;

// Behind the work queued so far. May unlock, before it queues anything.
plait_status milestone_set(work_queue *queue, bool is_timer, uint64_t deadline, milestone *out_milestone);

// As queue_drain().
static inline plait_status milestone_reach(const milestone *point, uint64_t deadline) {
    return queue_reach(point->queue, point->event->handle, point->serial, deadline);
}

// What a plait_event stands for.
typedef struct recorded_event recorded_event;

// Drops a reference. NULL does nothing.
void recorded_event_release(recorded_event *event);

#endif
