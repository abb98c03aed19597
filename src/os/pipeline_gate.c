// The list of creations that are under way, and the wait for them.
#include "os/pipeline_gate.h"

void pipeline_gate_enter(pipeline_gate *gate, pipeline_creation *own) {
    pthread_mutex_lock(&gate->lock);
    *own = (pipeline_creation){++gate->begun, gate->newest};
    gate->newest = own;
    pthread_mutex_unlock(&gate->lock);
}

static bool has_any_up_to(const pipeline_gate *gate, uint64_t number) {
    const pipeline_creation *each = gate->newest;
    while (each && each->number > number) each = each->older;
    return each != NULL;
}

void pipeline_gate_leave(pipeline_gate *gate, pipeline_creation *own) {
    pthread_mutex_lock(&gate->lock);
    pipeline_creation **link = &gate->newest;
    while (*link != own) link = &(*link)->older;
    *link = own->older;
    pthread_cond_broadcast(&gate->creation_ended);
    uint64_t last = gate->begun;
    while (has_any_up_to(gate, last)) pthread_cond_wait(&gate->creation_ended, &gate->lock);
    pthread_mutex_unlock(&gate->lock);
}
