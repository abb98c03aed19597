#version 460
// The twin of neighbour.wgsl.
layout(local_size_x = 256) in;
layout(binding = 0) readonly restrict buffer A { float a[]; };
layout(binding = 1) readonly restrict buffer B { float b[]; };
layout(binding = 2) writeonly restrict buffer Result { float result[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    result[i] = 0.5 * (a[(i + 257) % 4096] + b[i]);
}
