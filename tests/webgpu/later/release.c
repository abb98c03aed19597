// Stands in front of the real wgpu-native as a later release, in which wgpu.h has changed. It aborts if it is given one
// of that header's structs or flags. With EXTENSIONS_MEAN, each of its feature numbers stands for that feature instead.
#include <dlfcn.h>
#include <stdlib.h>

#include "backends/webgpu/native.h"

enum { ANOTHER_FEATURE = 2 /* DepthClipControl */, A_REFUSED_FEATURE = 0x3001C /* RayQuery, an experiment */ };

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
#pragma GCC visibility push(default)

uint32_t wgpuGetVersion(void) {
    return 31 << 24;
}

wgpu_Instance wgpuCreateInstance(const wgpu_InstanceDescriptor *desc) {
    if (desc && desc->nextInChain) abort();
    return REAL(wgpuCreateInstance)(desc);
}

void wgpuDeviceCreateShaderModuleTrusted(void) {
    abort();
}

wgpu_Future wgpuAdapterRequestDevice(wgpu_Adapter adapter, const wgpu_DeviceDescriptor *desc,
                                     wgpu_RequestDeviceCallbackInfo then) {
    if (desc->nextInChain || desc->requiredLimits->nextInChain) abort();
    wgpu_DeviceDescriptor changed = *desc;
#ifdef EXTENSIONS_MEAN
    uint32_t features[16];
    for (size_t i = 0; i < desc->requiredFeatureCount; i++)
        features[i] = desc->requiredFeatures[i] >> 16 ? EXTENSIONS_MEAN : desc->requiredFeatures[i];
    changed.requiredFeatures = features;
#endif
    return REAL(wgpuAdapterRequestDevice)(adapter, &changed, then);
}
