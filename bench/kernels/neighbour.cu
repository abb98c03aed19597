// The twin of neighbour.wgsl.
extern "C" __global__ void __launch_bounds__(256)
    twin(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ out) {
    unsigned i = blockIdx.x * 256 + threadIdx.x;
    out[i] = 0.5f * (a[(i + 257) % 4096] + b[i]);
}
