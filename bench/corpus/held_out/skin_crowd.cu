// The twin of skin_crowd.wgsl.
struct Params {
    unsigned vertices, bones;
};
struct __align__(16) Vertex {
    float3 position;
    unsigned joints;
    float3 normal;
    unsigned weights;
};
struct Matrix {
    float4 columns[4];
};

__device__ float4 operator+(float4 a, float4 b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

__device__ float4 operator*(float4 a, float s) {
    return {a.x * s, a.y * s, a.z * s, a.w * s};
}

__device__ float4 rotate(const Matrix &m, float3 v) {
    return m.columns[0] * v.x + m.columns[1] * v.y + m.columns[2] * v.z;
}

__device__ signed char to_snorm(float x) {
    return (signed char)__float2int_rn(fminf(fmaxf(x, -1.0f), 1.0f) * 127.0f);
}

extern "C" __global__ void __launch_bounds__(128)
    twin(const Vertex *__restrict__ mesh, const Matrix *__restrict__ poses, float4 *__restrict__ positions,
         char4 *__restrict__ normals, Params params) {
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x, character = blockIdx.y;
    if (id >= params.vertices) return;
    Vertex rest = mesh[id];
    Matrix blend = {};
#pragma unroll
    for (unsigned k = 0; k < 4; k++) {
        float weight = ((rest.weights >> 8 * k) & 255) * (1.0f / 255.0f);
        if (weight > 0.0f) {
            Matrix pose = poses[character * params.bones + ((rest.joints >> 8 * k) & 255)];
#pragma unroll
            for (int c = 0; c < 4; c++) blend.columns[c] = blend.columns[c] + pose.columns[c] * weight;
        }
    }
    unsigned at = character * params.vertices + id;
    positions[at] = rotate(blend, rest.position) + blend.columns[3];
    float4 n = rotate(blend, rest.normal);
    float scale = rsqrtf(n.x * n.x + n.y * n.y + n.z * n.z);
    normals[at] = make_char4(to_snorm(n.x * scale), to_snorm(n.y * scale), to_snorm(n.z * scale), 0);
}
