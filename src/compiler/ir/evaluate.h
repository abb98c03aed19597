// What each pure op computes, bit for bit. This is the one definition, which the reference device, constant folding and
// the analyses share, and which the other devices are tested against.
#ifndef PLAIT_COMPILER_IR_EVALUATE_H
#define PLAIT_COMPILER_IR_EVALUATE_H

#include "compiler/ir/op.h"

// The result's bits. `type` is the first operand's, and `operands` has as many as the op takes.
uint64_t ir_evaluate(ir_op op, plait_scalar type, plait_scalar result_type, const uint64_t *operands);

// Between bits and numbers. Making a float rounds to the nearest.
int64_t ir_bits_to_signed(plait_scalar type, uint64_t bits);
double ir_bits_to_float(plait_scalar type, uint64_t bits);
uint64_t ir_float_to_bits(plait_scalar type, double value);

// The largest value of an integer type that a float type holds exactly. Conversions from that float saturate there.
uint64_t ir_conversion_ceiling(plait_scalar from, plait_scalar to);

// 1 / divisor as the sum of two f32 of one sign. `fma(x, high, x * low)` is then x / divisor to 46 bits before it is
// rounded (Brisebarre, Muller and Raina, "Accelerating correctly rounded floating-point division when the divisor is
// known in advance", 2004). False for a power of two, and for a divisor so large or small that a part might be lost.
bool ir_split_reciprocal(double divisor, float *out_high, float *out_low);

// The identity element of a reduction by `op`.
uint64_t ir_identity(ir_op op, plait_scalar type);

// Between an f16's bits and those of the f32 that stands for it. Unlike the ops, these keep a NaN's sign and payload.
uint64_t ir_half_to_f32_bits(uint64_t half);
uint64_t ir_f32_to_half_bits(uint64_t bits);

#endif
