// plait: write a kernel once, and run it on CUDA, Vulkan, WebGPU or the CPU with the same answer.
// This header includes the rest.
//
// What holds for every call:
// - One that can fail returns a plait_status, and plait_last_error() then says what happened and how to fix it.
//   The library never aborts, exits or prints.
// - It is safe from any thread, unless its comment says otherwise.
// - In a descriptor, zero means "the default". Write descriptors with designated initialisers and leave `reserved`
//   zero: later releases turn it into fields, so a struct's size never changes.
// - A struct that the library hands out by pointer is read-only, and may gain fields at its end.
#ifndef PLAIT_PLAIT_H
#define PLAIT_PLAIT_H

#include "plait/buffer.h"
#include "plait/builder.h"
#include "plait/conform.h"
#include "plait/device.h"
#include "plait/dispatch.h"
#include "plait/findings.h"
#include "plait/graph.h"
#include "plait/kernel.h"
#include "plait/layout.h"
#include "plait/native.h"
#include "plait/ops.h"
#include "plait/print.h"
#include "plait/queue.h"
#include "plait/share.h"
#include "plait/source.h"
#include "plait/stats.h"
#include "plait/status.h"
#include "plait/tensor.h"
#include "plait/trace.h"
#include "plait/type.h"

#endif
