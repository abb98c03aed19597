// The twin of matmul.wgsl; N comes from the command line.
extern "C" __global__ void __launch_bounds__(256)
    twin(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ out) {
    __shared__ __align__(16) float tile_a[64 * 16], tile_b[16 * 64];
    unsigned x = threadIdx.x, y = threadIdx.y, t = y * 16 + x;
    unsigned top = blockIdx.y * 64, left = blockIdx.x * 64;
    float sums[4][4] = {};
    for (unsigned k0 = 0; k0 < N; k0 += 16) {
#pragma unroll
        for (unsigned j = 0; j < 4; j++) {
            unsigned e = t + j * 256;
            tile_a[e] = a[(top + e / 16) * N + k0 + e % 16];
            tile_b[e] = b[(k0 + e / 64) * N + left + e % 64];
        }
        __syncthreads();
#pragma unroll
        for (unsigned k = 0; k < 16; k++)
            for (unsigned r = 0; r < 4; r++)
                for (unsigned c = 0; c < 4; c++)
                    sums[r][c] += tile_a[(y * 4 + r) * 16 + k] * tile_b[k * 64 + x * 4 + c];
        __syncthreads();
    }
    for (unsigned r = 0; r < 4; r++)
        for (unsigned c = 0; c < 4; c++) out[(top + y * 4 + r) * N + left + x * 4 + c] = sums[r][c];
}
