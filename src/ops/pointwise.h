// What other ops need of the pointwise ones.
#ifndef PLAIT_OPS_POINTWISE_H
#define PLAIT_OPS_POINTWISE_H

#include "ops/call.h"

// Between checked tensors of one shape, and of any types.
void pointwise_copy(op_call *call, const plait_tensor *from, const plait_tensor *to);

#endif
