// The twin of nbody.wgsl; N comes from the command line.
extern "C" __global__ void __launch_bounds__(256) twin(const float4 *__restrict__ a, float4 *__restrict__ out) {
    __shared__ float4 tile[256];
    int t = threadIdx.x, body = blockIdx.x * 256 + t;
    float4 here = a[body], pull = {0.0f, 0.0f, 0.0f, 0.0f};
    for (int first = 0; first < N; first += 256) {
        tile[t] = a[first + t];
        __syncthreads();
        for (int j = 0; j < 256; j++) {
            float4 other = tile[j];
            float dx = other.x - here.x, dy = other.y - here.y, dz = other.z - here.z;
            float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
            float strength = other.w * inverse * inverse * inverse;
            pull.x += dx * strength;
            pull.y += dy * strength;
            pull.z += dz * strength;
        }
        __syncthreads();
    }
    out[body] = pull;
}
