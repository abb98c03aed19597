// Running a small kernel while a device is being opened, to learn what Vulkan does not report of its driver.
#ifndef PLAIT_BACKENDS_VULKAN_PROBE_H
#define PLAIT_BACKENDS_VULKAN_PROBE_H

#include "backends/vulkan/device.h"

// Runs one workgroup of the executable, of which it needs only the front half: `text`, `code_info` and `signature`.
// Every slot is bound to one copy of the words, with their count as its length, and they are then copied back.
plait_status vulkan_probe(vulkan_device *device, const executable *code, uint32_t *words, uint32_t count);

// Gives PLAIT_ERROR_NO_DEVICE, with the reason and the fix, for a driver that ends long loops early.
plait_status vulkan_probe_loops(vulkan_device *device);

#endif
