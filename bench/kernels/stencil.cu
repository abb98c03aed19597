// The twin of stencil.wgsl; N comes from the command line.
extern "C" __global__ void __launch_bounds__(256)
    twin(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ out) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    if (x == 0 || y == 0 || x >= N - 1 || y >= N - 1) return;
    int i = y * N + x;
    out[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - N] + a[i + N] - b[i]);
}
