// The twin of saxpy.wgsl; N comes from the command line.
extern "C" __global__ void __launch_bounds__(256)
    twin(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ out) {
    unsigned i = blockIdx.y * N + blockIdx.x * 256 + threadIdx.x;
    out[i] = 2.5f * a[i] + b[i];
}
