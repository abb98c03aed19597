// Packing: a matmul's operand that is not made of whole, aligned, contiguous vectors of 16 bytes is copied to scratch
// memory where it is. The copy keeps the operand's major axis, and pads that with zeros.
#ifndef PLAIT_OPS_PORTABLE_PACK_H
#define PLAIT_OPS_PORTABLE_PACK_H

#include "ops/common/problem.h"

// Whether the copies, if any, are small enough to make.
bool gemm_can_pack(op_call *call, const gemm_problem *problem);

// Points the problem's operands at their copies, which may be longer than its m, n and k.
bool gemm_pack(op_call *call, gemm_problem *problem, bool a_k_major, bool b_k_major);

#endif
