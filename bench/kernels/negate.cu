// The twin of negate.wgsl.
extern "C" __global__ void __launch_bounds__(256) twin(const float *__restrict__ a, float *__restrict__ out) {
    unsigned i = blockIdx.x * 256 + threadIdx.x;
    out[i] = -a[i];
}
