// The twin of asian_options.wgsl.
struct Params {
    unsigned paths, date_pairs, seed;
    float rate;
};
struct __align__(16) Contract {
    float spot, strike, volatility, years;
};

constexpr unsigned THREADS = 128;

__device__ unsigned random_bits(unsigned &state) {
    state = state * 747796405u + 2891336453u;
    unsigned bits = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
    return (bits >> 22) ^ bits;
}

__device__ float random_unit(unsigned &state) {
    return ((random_bits(state) >> 8) + 1) * (1.0f / 16777216.0f);
}

__device__ float2 random_normals(unsigned &state) {
    float radius = sqrtf(fmaxf(-2.0f * logf(random_unit(state)), 0.0f));
    float sine, cosine;
    sincosf(3.14159265f * (2.0f * random_unit(state) - 1.0f), &sine, &cosine);
    return make_float2(radius * cosine, radius * sine);
}

extern "C" __global__ void __launch_bounds__(THREADS)
    twin(const Contract *__restrict__ contracts, float *__restrict__ prices, Params params) {
    __shared__ float partial[THREADS];
    unsigned t = threadIdx.x;
    Contract contract = contracts[blockIdx.x];
    float dates = 2 * params.date_pairs, dt = contract.years / dates;
    float drift = (params.rate - 0.5f * contract.volatility * contract.volatility) * dt;
    float spread = contract.volatility * sqrtf(dt);
    unsigned seed = params.seed + blockIdx.x * THREADS + t, state = random_bits(seed);

    float payoffs = 0.0f;
    for (unsigned path = t; path < params.paths; path += THREADS) {
        float stock = contract.spot, total = 0.0f;
        for (unsigned pair = 0; pair < params.date_pairs; pair++) {
            float2 normals = random_normals(state);
            stock *= expf(drift + spread * normals.x);
            total += stock;
            stock *= expf(drift + spread * normals.y);
            total += stock;
        }
        payoffs += fmaxf(total / dates - contract.strike, 0.0f);
    }

    partial[t] = payoffs;
    for (unsigned stride = THREADS / 2; stride > 0; stride /= 2) {
        __syncthreads();
        if (t < stride) partial[t] += partial[t + stride];
    }
    if (t == 0) prices[blockIdx.x] = expf(-params.rate * contract.years) * partial[0] / params.paths;
}
