// The twin of dot.wgsl; N comes from the command line.
extern "C" __global__ void __launch_bounds__(256)
    twin(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ out) {
    __shared__ float partial[256];
    int t = threadIdx.x, row = blockIdx.x;
    float sum = 0.0f;
    for (int i = t; i < N; i += 256) sum += a[row * N + i] * b[row * N + i];
    partial[t] = sum;
    for (int half = 128; half > 0; half >>= 1) {
        __syncthreads();
        if (t < half) partial[t] += partial[t + half];
    }
    if (t == 0) out[row] = partial[0];
}
