// The webgpu back end: IR printed as WGSL, and run by wgpu-native.
#ifndef PLAIT_BACKENDS_WEBGPU_WEBGPU_H
#define PLAIT_BACKENDS_WEBGPU_WEBGPU_H

#include "runtime/backend.h"

extern const backend webgpu_backend;

#endif
