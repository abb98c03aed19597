// The Vulkan loader: finding it, making an instance, and turning Vulkan's results into plait's errors.
#ifndef PLAIT_BACKENDS_VULKAN_LOADER_H
#define PLAIT_BACKENDS_VULKAN_LOADER_H

#include "backends/vulkan/khronos.h"
#include "base/error.h"

#define VULKAN_VERSION(major, minor) ((uint32_t)(major) << 22 | (uint32_t)(minor) << 12)
#define VULKAN_MAJOR(version) ((version) >> 22 & 127)
#define VULKAN_MINOR(version) ((version) >> 12 & 1023)

typedef struct vulkan_instance {
    vk_Instance handle;
    vk_instance_calls vk; // those of an extension may be NULL
} vulkan_instance;

// Gives PLAIT_ERROR_NO_DEVICE, with the reason and the fix, where there is no loader or no driver. An instance that
// has devices is never destroyed, since drivers run threads of their own.
plait_status vulkan_instance_create(vulkan_instance *out_instance);

// The driver's own functions, which skip the loader's dispatch.
void vulkan_load_device_calls(const vulkan_instance *instance, vk_Device device, vk_device_calls *out_calls);

plait_status vulkan_explain_no_driver(void);

// The error for a result other than success. The format says what was asked: "allocate %zu bytes".
PRINTF_LIKE(2) plait_status vulkan_error(vk_Result result, const char *format, ...);

#endif
