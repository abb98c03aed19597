// The twin of separable_blur.wgsl.
struct Params {
    int2 size, direction;
    int radius;
};

__device__ float4 texel(const uchar4 *__restrict__ source, int2 size, int x, int y) {
    uchar4 c = source[min(max(y, 0), size.y - 1) * size.x + min(max(x, 0), size.x - 1)];
    const float unit = 1.0f / 255.0f;
    return make_float4(c.x * unit, c.y * unit, c.z * unit, c.w * unit);
}

__device__ unsigned char to_byte(float x) {
    return (unsigned char)(fminf(fmaxf(x, 0.0f), 1.0f) * 255.0f + 0.5f);
}

extern "C" __global__ void __launch_bounds__(256)
    twin(const uchar4 *__restrict__ source, const float *__restrict__ weights, uchar4 *__restrict__ blurred,
         Params params) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= params.size.x || y >= params.size.y) return;
    float4 sum = {0.0f, 0.0f, 0.0f, 0.0f};
    for (int k = -params.radius; k <= params.radius; k++) {
        float weight = weights[abs(k)];
        float4 c = texel(source, params.size, x + k * params.direction.x, y + k * params.direction.y);
        sum.x += weight * c.x;
        sum.y += weight * c.y;
        sum.z += weight * c.z;
        sum.w += weight * c.w;
    }
    blurred[y * params.size.x + x] = make_uchar4(to_byte(sum.x), to_byte(sum.y), to_byte(sum.z), to_byte(sum.w));
}
