// The tuned kernels as rows of the table of implementations.
#ifndef PLAIT_OPS_TUNED_PROBLEMS_H
#define PLAIT_OPS_TUNED_PROBLEMS_H

#include "ops/problem.h"

bool gemm_tuned_takes(op_call *call, const void *problem); // quantized ones too
void gemm_tuned(op_call *call, const void *problem);
bool conv2d_tuned_takes(op_call *call, const void *problem);
void conv2d_tuned(op_call *call, const void *problem);
bool attention_tuned_takes(op_call *call, const void *problem);
void attention_tuned(op_call *call, const void *problem);

#endif
