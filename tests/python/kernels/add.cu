extern "C" __global__ void add(float *x, float amount, unsigned count) {
    if (threadIdx.x < count) x[threadIdx.x] += amount;
}
