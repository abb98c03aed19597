// The ops that models need. docs/ops.md has examples.
//
// What holds for each of them:
// - It is queued, as a dispatch is, or goes into the thread's recording.
// - An output that has no buffer is created, row-major, for the caller to free; its `type` may be set beforehand. One
//   that has a buffer must have the result's shape. It may have any strides that keep its elements apart, and may
//   overlap the inputs.
// - "Floats" are f32, f16 and bf16. Arithmetic on them is in f32, and a result is rounded once, when it is stored.
// - The same call on the same device gives the same bits.
#ifndef PLAIT_OPS_H
#define PLAIT_OPS_H

#include "plait/tensor.h"

// Products. An `implementation` is a name from the table in docs/ops.md; by default the first that takes the problem.

typedef struct plait_gemm_desc {
    const plait_tensor *a, *b; // floats of one type, [..., m, k] and [..., k, n]; the leading axes broadcast
    plait_tensor *out;         // [..., m, n], of any float type; by default a's
    bool transpose_a;          // a is [..., k, m]
    bool transpose_b;          // b is [..., n, k]
    plait_number alpha;        // by default 1
    double beta;               // with 0, `out` is not read
    const char *implementation;
    uint64_t reserved[8];
} plait_gemm_desc;

// out = alpha * a b + beta * out. A leading dimension is a stride.
PLAIT_API plait_status plait_gemm(plait_device *device, const plait_gemm_desc *desc);

// The product as NumPy's matmul has it, where either side may also be a vector.
PLAIT_API plait_status plait_matmul(plait_device *device, const plait_tensor *a, const plait_tensor *b,
                                    plait_tensor *out);

// GGUF's blocks of 32 weights. Each starts with an f16 scale.
typedef enum plait_quantization {
    PLAIT_Q8_0 = 1, // 34 bytes
    PLAIT_Q4_0 = 2, // 18 bytes
} plait_quantization;

typedef struct plait_quantized_desc {
    const plait_tensor *x;       // floats, [..., k], where k is a multiple of 32
    const plait_tensor *weights; // u8, [n, the bytes of k / 32 blocks]; each row is contiguous, at an even offset
    plait_quantization format;
    plait_tensor *out; // [..., n], of any float type; by default x's
    const char *implementation;
    uint64_t reserved[8];
} plait_quantized_desc;

// out = x times the transpose of the weights, as in a linear layer.
PLAIT_API plait_status plait_quantized_matmul(plait_device *device, const plait_quantized_desc *desc);

// Layers.

typedef struct plait_conv2d_desc {
    const plait_tensor *x;      // floats, [batch, channels, height, width]; channels-last memory is a permuted view
    const plait_tensor *weight; // of x's type, [filters, channels / groups, height, width]
    const plait_tensor *bias;   // optional: of x's type, [filters]
    plait_tensor *out;          // of x's type, [batch, filters, height, width]
    uint32_t stride[2];         // down, then across; by default 1
    uint32_t padding[2];        // zeros on both sides
    uint32_t dilation[2];       // by default 1
    uint32_t groups;            // by default 1
    const char *implementation;
    uint64_t reserved[8];
} plait_conv2d_desc;

PLAIT_API plait_status plait_conv2d(plait_device *device, const plait_conv2d_desc *desc);

typedef struct plait_attention_desc {
    // Floats of one type and one rank. The first axis, or the first two, may be left out.
    const plait_tensor *q; // [batch, heads, queries, width]
    const plait_tensor *k; // [batch, key heads, keys, width]; consecutive heads share a key head
    const plait_tensor *v; // [batch, key heads, keys, value width]
    plait_tensor *out;     // [batch, heads, queries, value width]
    // Optional, and broadcast to [batch, heads, queries, keys]: floats to add to the scores, or u8 that are 0 for a
    // hidden key.
    const plait_tensor *mask;
    // Optional: how many of the keys count, for k and v that are a cache. It is one i32 or u32, or one for each of the
    // batch, and is read when the op runs. It is clamped to between 0 and all the keys.
    const plait_tensor *key_count;
    bool causal;        // the last query lines up with the last key that counts, and none sees a later key
    plait_number scale; // by default 1 / sqrt(width)
    const char *implementation;
    uint64_t reserved[8];
} plait_attention_desc;

// out = softmax(scale * q k^T + mask) v, without storing the scores. A query that sees no key gives zeros.
PLAIT_API plait_status plait_attention(plait_device *device, const plait_attention_desc *desc);

#endif
