#version 460
// c = a times the transpose of b, for 4096 by 4096 matrices of f16, on cooperative matrices; groups (32, 32). It has
// the tiling of tensor_cores.cu, and fetches the next tile into registers, since Vulkan has no asynchronous copies.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer A { uvec4 a[]; };
layout(binding = 1) readonly buffer B { uvec4 b[]; };
layout(binding = 2) buffer C { float c[]; };

// Memory is counted in chunks of eight halves. A row of the tile has four, and a spare one that avoids bank conflicts.
shared uvec4 tile[256 * 5];

#define Left coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA>
#define Right coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseB>
#define Result coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>

void main() {
    uint t = gl_LocalInvocationIndex, down = t / 128 * 64, across = t / 32 % 4 * 32, r = t / 4, x = t % 4;
    uvec2 g = gl_WorkGroupID.xy * 128;
    Result sum[4][2];
    uvec4 next[4];
    [[unroll]] for (int i = 0; i < 8; i++) sum[i / 2][i % 2] = Result(0);
    [[unroll]] for (int i = 0; i < 2; i++) {
        next[i] = a[(g.y + r + 64 * i) * 512 + x];
        next[2 + i] = b[(g.x + r + 64 * i) * 512 + x];
    }
    for (uint k = 4; k <= 512; k += 4) {
        barrier();
        [[unroll]] for (int i = 0; i < 4; i++) tile[(r + 64 * i) * 5 + x] = next[i];
        barrier();
        [[unroll]] for (int i = 0; i < 2; i++) {
            next[i] = a[(g.y + r + 64 * i) * 512 + k % 512 + x];
            next[2 + i] = b[(g.x + r + 64 * i) * 512 + k % 512 + x];
        }
        [[unroll]] for (int s = 0; s < 4; s += 2) {
            Left left;
            Right right[2];
            [[unroll]] for (int j = 0; j < 2; j++)
                coopMatLoad(right[j], tile, (128 + across + 16 * j) * 5 + s, 5, gl_CooperativeMatrixLayoutColumnMajor);
            [[unroll]] for (int i = 0; i < 4; i++) {
                coopMatLoad(left, tile, (down + 16 * i) * 5 + s, 5, gl_CooperativeMatrixLayoutRowMajor);
                [[unroll]] for (int j = 0; j < 2; j++) sum[i][j] = coopMatMulAdd(left, right[j], sum[i][j]);
            }
        }
    }
    [[unroll]] for (int i = 0; i < 8; i++)
        coopMatStore(sum[i / 2][i % 2], c, (g.y + down + i / 2 * 16) * 4096 + g.x + across + i % 2 * 16, 4096,
                     gl_CooperativeMatrixLayoutRowMajor);
}
