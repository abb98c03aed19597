// The running sum in one pass, for tests to run on devices that would not choose it.
#ifndef PLAIT_OPS_REDUCE_H
#define PLAIT_OPS_REDUCE_H

#include "ops/call.h"

// Along the last axis, by teams of several. Workgroups wait for each other, so it is not for webgpu.
void scan_lines_once(op_call *call, const plait_tensor *x, const plait_tensor *out, uint32_t team);

#endif
