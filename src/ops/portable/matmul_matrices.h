// The GEMM of f16 and bf16 on subgroup matrices, as rows of the table in src/ops/choose.c.
#ifndef PLAIT_OPS_PORTABLE_MATMUL_MATRICES_H
#define PLAIT_OPS_PORTABLE_MATMUL_MATRICES_H

#include "ops/common/problem.h"

// It takes a problem wherever subgroups have one size, and wins where a GPU's matrix units run its products.
bool gemm_matrices_takes(op_call *call, const void *given);
bool gemm_matrices_wins(op_call *call, const void *given);
void gemm_matrices(op_call *call, const void *given);

#endif
