// The vulkan back end, which runs SPIR-V on any driver from Vulkan 1.2 on. The system's loader is loaded at run time,
// so building plait needs no Vulkan SDK. device.h maps its files.
#ifndef PLAIT_BACKENDS_VULKAN_H
#define PLAIT_BACKENDS_VULKAN_H

#include "backends/backend.h"

extern const backend vulkan_backend;

#endif
