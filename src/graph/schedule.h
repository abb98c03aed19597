// What is run for an outline: which launches are fused, what may run side by side, and where temporaries live.
#ifndef PLAIT_GRAPH_SCHEDULE_H
#define PLAIT_GRAPH_SCHEDULE_H

#include "graph/group.h"

// One command: an item, a fusion, or the zeroing of a temporary.
typedef struct node {
    uint32_t item;       // its first, or NONE
    uint32_t zeroed;     // the memory, where it has no item
    uint32_t wave;       // it follows all of the waves before, and is independent of the rest of its own
    launch_group *fused; // NULL unless it has several items
} node;

static inline size_t node_item_count(const node *work) {
    return work->fused ? work->fused->items.count : work->item != NONE;
}

static inline uint32_t node_item(const node *work, size_t index) {
    return work->fused ? work->fused->items.items[index] : work->item;
}

typedef struct schedule {
    LIST(node) nodes;  // by wave
    uint32_t *node_of; // by item
    refusal *refusals; // likewise: why a launch is the first of its node
    // By memory: for a temporary, which of the blocks it lives in, or NONE if it never leaves registers.
    uint32_t *homes;
    uint32_t home_count;
} schedule;

// Takes time in proportion to the uses, times the logarithm of one memory's ranks. Call it inside attempt().
schedule schedule_create(arena *memory, const outline *shape, fusion_target target);

#endif
