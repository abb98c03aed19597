// wgpu-native, the C library that implements WebGPU over Vulkan and Metal. It is found and loaded at run time, and the
// back end calls it through `wgpu`, as in wgpu.QueueSubmit().
#ifndef PLAIT_BACKENDS_WEBGPU_LIBRARY_H
#define PLAIT_BACKENDS_WEBGPU_LIBRARY_H

#include "backends/webgpu/native.h"
#include "base/error.h"

// Holds once wgpu_load() has succeeded. The library stays loaded, since drivers run threads of their own.
extern wgpu_calls wgpu;

// Or PLAIT_ERROR_NO_DEVICE, with the reason and the fix. One thread at a time.
plait_status wgpu_load(void);

// As "29.0.1.1".
enum { WGPU_VERSION_CAPACITY = 16 };
const char *wgpu_version_text(uint32_t version, char out_text[WGPU_VERSION_CAPACITY]);

// The error for an instance that has no adapter.
plait_status wgpu_explain_no_adapter(void);

#endif
