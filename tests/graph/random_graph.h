// Seeded random recordings, held against running their steps one at a time.
#ifndef PLAIT_TESTS_GRAPH_RANDOM_GRAPH_H
#define PLAIT_TESTS_GRAPH_RANDOM_GRAPH_H

#include <stdint.h>

// Fails at the first seed below `count` that differs on the open device, and where hardly anything was fused.
void check_random_graphs(uint64_t count);

// The same with products, norms and biases among the steps, of which some must fold.
void check_random_graphs_with_products(uint64_t count);

#endif
