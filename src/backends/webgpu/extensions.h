// What plait takes from wgpu.h, each with a way to do without it. That header is not stable: its structs, their type
// numbers and its flags have changed even between patch releases. So with a release later than the one in native.h,
//
// - none of its structs or flags is passed;
// - a call that takes only handles and NULL is used if the library has it, and otherwise webgpu.h's nearest;
// - a feature's number counts only once a shader that needs the feature has compiled (probe.c).
#ifndef PLAIT_BACKENDS_WEBGPU_EXTENSIONS_H
#define PLAIT_BACKENDS_WEBGPU_EXTENSIONS_H

#include "backends/webgpu/library.h"

// Whether the loaded release is the one whose wgpu.h we have.
bool wgpu_extensions_are_known(void);

static inline bool wgpu_is_extension(uint32_t feature) {
    return feature >> 16; // webgpu.h gives each implementation a block of 2^16 numbers, after its own
}

wgpu_Instance wgpu_create_instance(void);

// Gives their count, and with `out_adapters` their handles too.
size_t wgpu_list_adapters(wgpu_Instance instance, wgpu_Adapter *out_adapters);

// Runs the callbacks that are due, and never blocks.
void wgpu_poll(wgpu_Instance instance, wgpu_Device device);

double wgpu_nanoseconds_per_tick(wgpu_Queue queue);

#endif
