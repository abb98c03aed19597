// A chain of small dependent steps, and its recording. The steps alternate: one goes from `a` and `b` to `out`, and the
// next from `out` and `b` to `a`.
#ifndef PLAIT_BENCH_CHAIN_H
#define PLAIT_BENCH_CHAIN_H

#include "measure.h"
#include "workload.h"

enum { CHAIN_STEPS = 120 };

typedef struct chain {
    job there;
    plait_kernel back;
    plait_graph graph;
} chain;

void chain_create(chain *links, plait_device *device, const workload *there, const workload *back,
                  const peer_buffers *peer);
void chain_free(chain *links);

// Contenders on a chain, or on a struct that starts with one. Each round ends with a wait.
contender chain_replay, chain_record_and_finish, chain_wait_after_each;

#endif
