// Keeps a new pipeline from running before the driver has its code in place.
//
// Now and then NVIDIA's Vulkan driver 580 enlarges its memory for code, or reuses that of destroyed pipelines. It seems
// to finish doing so late in one thread's vkCreateComputePipelines(), while another's may already have returned with a
// part of that memory. With 40 threads, about one first launch in 5,000 ran a destroyed pipeline's code, and some hung.
//
// So no creation ends before those that overlapped it have. They still compile side by side.
#ifndef PLAIT_OS_PIPELINE_GATE_H
#define PLAIT_OS_PIPELINE_GATE_H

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
} pipeline_gate;

#define PIPELINE_GATE_INITIALIZER                                                                                      \
    ((pipeline_gate){PTHREAD_MUTEX_INITIALIZER, .creation_ended = PTHREAD_COND_INITIALIZER})

// Around the driver's call. The second may wait for other threads that are between the two.
void pipeline_gate_enter(pipeline_gate *gate, pipeline_creation *own);
void pipeline_gate_leave(pipeline_gate *gate, pipeline_creation *own);

#endif
