// Layers of a model, which are run step by step and as a recording, and must give the same bits.
#ifndef PLAIT_TESTS_GRAPH_LAYERS_H
#define PLAIT_TESTS_GRAPH_LAYERS_H

#include "graph/steps.h"
#include "plait/ops.h"

enum { MAX_TENSORS = 24 };

// One of the two runs. A layer makes its tensors in the same order each time.
typedef struct layer {
    plait_scalar type;
    uint64_t rows, depth, columns;
    bool is_across; // the weights are [depth, columns], and not the other way round
    const char *implementation;
    float gain; // for the kernels of folded.wgsl

    bool is_recorded;
    uint32_t count;
    plait_tensor tensors[MAX_TENSORS];
    bool is_passing[MAX_TENSORS];
} layer;

// Random, and compared at the end.
plait_tensor *kept(layer *run, plait_scalar type, uint64_t rows, uint64_t columns);
// In the recording, a temporary.
plait_tensor *passing(layer *run, uint64_t rows, uint64_t columns);

// With new weights.
void project(layer *run, const plait_tensor *x, plait_tensor *out);
// An entry point of folded.wgsl, over all of `out`.
void apply_own(const layer *run, const char *entry, const plait_tensor *x, const plait_tensor *other,
               const plait_tensor *out);

typedef void layer_steps(layer *run);

// gelu(x w + bias); x + y w, in place; two steps of the user's, with a result of another type beside them.
layer_steps biased_layer, residual_layer, own_layer;
// x + (silu(x gate) * x up) down, and a norm that three products read.
layer_steps gated_layer, normed_layer;

typedef struct comparison {
    layer alone, recorded;
    layer_steps *steps;
    plait_graph graph;
    const char *explanation;
} comparison;

// Records the steps, replays them once, and compares.
comparison *compare_layer(layer sizes, layer_steps *steps);
// Runs both again, on the tensors as they are.
void compare_again(comparison *both);

// How many steps are folded in before and after products, in all.
void count_folded(const char *explanation, unsigned *out_before, unsigned *out_after);
#define assert_folded(both, before, after) check_folded(both, before, after, __FILE__, __LINE__)
void check_folded(const comparison *both, unsigned before, unsigned after, const char *file, int line);

#endif
