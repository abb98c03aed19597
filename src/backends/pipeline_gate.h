// Keeps a new pipeline from running a destroyed one's code.
//
// NVIDIA's Vulkan driver 580 gives a destroyed pipeline's memory to a later one, and now and then clears the GPU's
// instruction caches for that. It seems to do so late in one thread's vkCreateComputePipelines(), while another's may
// already have returned with such memory. With 40 threads, about one first launch in 5,000 ran the old code.
//
// So once a device has destroyed a pipeline, no creation ends before those that overlapped it have. They still compile
// side by side.
#ifndef PLAIT_BACKENDS_PIPELINE_GATE_H
#define PLAIT_BACKENDS_PIPELINE_GATE_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

// It lies on its thread's stack.
typedef struct pipeline_creation {
    uint64_t number;
    struct pipeline_creation *older;
} pipeline_creation;

typedef struct pipeline_gate {
    pthread_mutex_t lock;
    pthread_cond_t creation_ended;
    pipeline_creation *newest; // of those under way
    uint64_t begun;
    _Atomic bool has_destroyed; // set it before a pipeline is
} pipeline_gate;

#define PIPELINE_GATE_INITIALIZER                                                                                      \
    ((pipeline_gate){PTHREAD_MUTEX_INITIALIZER, .creation_ended = PTHREAD_COND_INITIALIZER})

// Around the driver's call. The second may wait for other threads that are between the two.
void pipeline_gate_enter(pipeline_gate *gate, pipeline_creation *own);
void pipeline_gate_leave(pipeline_gate *gate, pipeline_creation *own);

#endif
