// Which products of subgroup matrices run on the driver's cooperative matrices. The rest are emulated.
#ifndef PLAIT_BACKENDS_VULKAN_MATRICES_H
#define PLAIT_BACKENDS_VULKAN_MATRICES_H

#include "backends/vulkan/device.h"

// Fills in the adapter's `products`: the portable ones, with those first that its driver lists.
plait_status vulkan_matrices_list(vulkan_adapter *adapter);

// The IR gives each lane an equal share of a matrix, which Vulkan does not promise: some GPUs hold each element twice.
// This asks the driver, and has the device's target emulate all unless it does so too.
plait_status vulkan_matrices_confirm(vulkan_device *device);

#endif
