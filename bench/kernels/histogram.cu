// The twin of histogram.wgsl; N comes from the command line.
extern "C" __global__ void __launch_bounds__(256) twin(const float *__restrict__ a, unsigned *__restrict__ out) {
    __shared__ unsigned bins[256];
    int t = threadIdx.x, row = blockIdx.x;
    bins[t] = 0;
    __syncthreads();
    for (int i = t; i < N; i += 256) atomicAdd(&bins[(unsigned)(a[row * N + i] * 256.0f)], 1u);
    __syncthreads();
    atomicAdd(&out[t], bins[t]);
}
