// The bench kernels in OpenCL C, line for line and with no bounds checks. N is defined when they are built.
#define INPUT global const float *restrict

kernel void twin_saxpy(INPUT a, INPUT b, global float *restrict out) {
    size_t i = get_global_id(1) * N + get_global_id(0);
    out[i] = 2.5f * a[i] + b[i];
}

kernel void twin_stencil(INPUT a, INPUT b, global float *restrict out) {
    size_t x = get_global_id(0), y = get_global_id(1);
    if (x == 0 || y == 0 || x >= N - 1 || y >= N - 1) return;
    size_t i = y * N + x;
    out[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - N] + a[i + N] - b[i]);
}

kernel void twin_dot(INPUT a, INPUT b, global float *restrict out) {
    local float partial[256];
    size_t row = get_group_id(0), t = get_local_id(0);
    float sum = 0;
    for (size_t i = t; i < N; i += 256) sum += a[row * N + i] * b[row * N + i];
    partial[t] = sum;
    for (size_t width = 128; width > 0; width >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < width) partial[t] += partial[t + width];
    }
    if (t == 0) out[row] = partial[0];
}

kernel void twin_histogram(INPUT a, global uint *restrict out) {
    local uint bins[256];
    size_t row = get_group_id(0), t = get_local_id(0);
    bins[t] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t i = t; i < N; i += 256) atomic_inc(&bins[(uint)(a[row * N + i] * 256)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&out[t], bins[t]);
}

kernel void twin_nbody(global const float4 *restrict a, global float4 *restrict out) {
    local float4 tile[256];
    size_t t = get_local_id(0);
    float3 here = a[get_global_id(0)].xyz, pull = 0;
    for (size_t first = 0; first < N; first += 256) {
        tile[t] = a[first + t];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (size_t j = 0; j < 256; j++) {
            float3 d = tile[j].xyz - here;
            float inverse = rsqrt(dot(d, d) + 0.01f);
            pull += d * (tile[j].w * inverse * inverse * inverse);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = (float4)(pull, 0);
}

kernel void twin_mandelbrot(global float *restrict out) {
    size_t column = get_global_id(0), row = get_global_id(1);
    float cx = column * (3.0f / N) - 2, cy = row * (3.0f / N) - 1.5f, x = 0, y = 0;
    uint steps = 0;
    for (; steps < 256 && x * x + y * y < 4; steps++) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }
    out[row * N + column] = steps;
}

kernel void twin_matmul(INPUT a, INPUT b, global float *restrict out) {
    local float tile_a[1024], tile_b[1024];
    size_t gx = get_group_id(0), gy = get_group_id(1), lx = get_local_id(0), ly = get_local_id(1), t = ly * 16 + lx;
    float sums[4][4] = {{0}};
    for (size_t k0 = 0; k0 < N; k0 += 16) {
        for (size_t j = 0; j < 4; j++) {
            size_t e = t + j * 256;
            tile_a[e] = a[(gy * 64 + e / 16) * N + k0 + e % 16];
            tile_b[e] = b[(k0 + e / 64) * N + gx * 64 + e % 64];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (size_t k = 0; k < 16; k++) {
            for (size_t r = 0; r < 4; r++) {
                for (size_t c = 0; c < 4; c++) sums[r][c] += tile_a[(ly * 4 + r) * 16 + k] * tile_b[k * 64 + lx * 4 + c];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (size_t r = 0; r < 4; r++) {
        for (size_t c = 0; c < 4; c++) out[(gy * 64 + ly * 4 + r) * N + gx * 64 + lx * 4 + c] = sums[r][c];
    }
}
