// The twin of lanczos_resize.wgsl.
struct Params {
    uint2 source_size, output_size;
    float lobes;
};

__device__ float lanczos(float x, float lobes) {
    if (fabsf(x) < 1e-3f) return 1.0f;
    if (fabsf(x) >= lobes) return 0.0f;
    float angle = 3.14159265f * x;
    return lobes * sinf(angle) * sinf(angle / lobes) / (angle * angle);
}

extern "C" __global__ void __launch_bounds__(128)
    twin(const float4 *__restrict__ source, float4 *__restrict__ resized, Params params) {
    unsigned ox = blockIdx.x * blockDim.x + threadIdx.x, oy = blockIdx.y * blockDim.y + threadIdx.y;
    uint2 from = params.source_size, to = params.output_size;
    if (ox >= to.x || oy >= to.y) return;
    float ratio_x = (float)from.x / to.x, ratio_y = (float)from.y / to.y, lobes = params.lobes;
    float scale_x = fmaxf(ratio_x, 1.0f), scale_y = fmaxf(ratio_y, 1.0f);
    float cx = (ox + 0.5f) * ratio_x - 0.5f, cy = (oy + 0.5f) * ratio_y - 0.5f;
    unsigned x0 = fmaxf(ceilf(cx - lobes * scale_x), 0.0f), x1 = min((unsigned)(cx + lobes * scale_x), from.x - 1);
    unsigned y0 = fmaxf(ceilf(cy - lobes * scale_y), 0.0f), y1 = min((unsigned)(cy + lobes * scale_y), from.y - 1);

    float4 sum = {0.0f, 0.0f, 0.0f, 0.0f};
    float total = 0.0f;
    for (unsigned y = y0; y <= y1; y++) {
        float row_weight = lanczos((y - cy) / scale_y, lobes);
        for (unsigned x = x0; x <= x1; x++) {
            float weight = row_weight * lanczos((x - cx) / scale_x, lobes);
            float4 c = source[y * from.x + x];
            sum.x += weight * c.x;
            sum.y += weight * c.y;
            sum.z += weight * c.z;
            sum.w += weight * c.w;
            total += weight;
        }
    }
    resized[oy * to.x + ox] = make_float4(sum.x / total, sum.y / total, sum.z / total, sum.w / total);
}
