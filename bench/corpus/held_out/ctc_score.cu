// The twin of ctc_score.wgsl.
struct Params {
    unsigned candidates, vocabulary;
};

constexpr unsigned THREADS = 128, BLANK = 0;
constexpr float IMPOSSIBLE = -1e30f;

__device__ __forceinline__ float log_sum_exp(float a, float b, float c) {
    float top = fmaxf(a, fmaxf(b, c));
    return top + logf(expf(a - top) + expf(b - top) + expf(c - top));
}

extern "C" __global__ void __launch_bounds__(THREADS)
    twin(const unsigned *__restrict__ frame_offsets, const float *__restrict__ log_probs,
         const unsigned *__restrict__ label_offsets, const unsigned *__restrict__ labels, float *__restrict__ scores,
         Params params) {
    __shared__ float alphas[2][THREADS];
    unsigned state = threadIdx.x, transcript = blockIdx.y * params.candidates + blockIdx.x;
    unsigned first_label = label_offsets[transcript], states = 2 * (label_offsets[transcript + 1] - first_label) + 1;

    unsigned token = BLANK;
    bool may_skip = false;
    if (state < states && state % 2 == 1) {
        unsigned at = first_label + state / 2;
        token = labels[at];
        may_skip = state > 1 && labels[at - 1] != token;
    }

    float alpha = state == 0 ? 0.0f : IMPOSSIBLE;
    unsigned side = 0;
    alphas[side][state] = alpha;
    __syncthreads();

    unsigned end = frame_offsets[blockIdx.y + 1];
    for (unsigned frame = frame_offsets[blockIdx.y]; frame < end; frame++) {
        if (state < states) {
            float stepped = state > 0 ? alphas[side][state - 1] : IMPOSSIBLE;
            float skipped = may_skip ? alphas[side][state - 2] : IMPOSSIBLE;
            alpha = log_sum_exp(alpha, stepped, skipped) + log_probs[frame * params.vocabulary + token];
            alphas[side ^ 1][state] = alpha;
        }
        side ^= 1;
        __syncthreads();
    }

    if (state == states - 1) {
        float other = alphas[side][state - 1];
        scores[transcript] = fmaxf(alpha, other) + logf(1.0f + expf(-fabsf(alpha - other)));
    }
}
