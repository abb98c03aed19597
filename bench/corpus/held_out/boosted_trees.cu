// The twin of boosted_trees.wgsl.
struct Params {
    unsigned rows, trees;
    int bias;
};
struct __align__(8) Tree {
    unsigned root, depth;
};

constexpr unsigned THREADS = 128, ROW_WORDS = 8, PITCH = ROW_WORDS + 1;

extern "C" __global__ void __launch_bounds__(THREADS)
    twin(const unsigned *__restrict__ table, const Tree *__restrict__ trees, const unsigned *__restrict__ nodes,
         int *__restrict__ scores, Params params) {
    __shared__ unsigned tile[THREADS][PITCH];
    unsigned t = threadIdx.x, first = blockIdx.x * THREADS, rows = min(params.rows - first, THREADS);
    for (unsigned i = t; i < rows * ROW_WORDS; i += THREADS)
        tile[i / ROW_WORDS][i % ROW_WORDS] = table[first * ROW_WORDS + i];
    __syncthreads();
    if (t >= rows) return;

    const unsigned char *bins = reinterpret_cast<const unsigned char *>(tile[t]);
    int score = params.bias;
    for (unsigned k = 0; k < params.trees; k++) {
        Tree tree = trees[k];
        unsigned node = nodes[tree.root];
        for (unsigned level = 0; level < tree.depth; level++) {
            unsigned left = node >> 16;
            if (left == 0) break;
            node = nodes[tree.root + left + (bins[(node >> 8) & 255] > (node & 255))];
        }
        score += (short)node;
    }
    scores[first + t] = score;
}
