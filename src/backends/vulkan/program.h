// A loaded kernel: a compute pipeline, its constant tables, and how a launch fills its push constants.
#ifndef PLAIT_BACKENDS_VULKAN_PROGRAM_H
#define PLAIT_BACKENDS_VULKAN_PROGRAM_H

#include "backends/vulkan/device.h"
#include "compiler/emit/spirv/spirv.h"

typedef struct vulkan_program {
    vk_Pipeline pipeline;
    vk_PipelineCache cache; // of this pipeline alone, until its data is taken
    device_memory tables;
    const ir_signature *signature;
    spirv_code_info info;
} vulkan_program;

// `backend` in backend.h has their contracts. The executable's text is the module, and its bytes, if it has any, are
// the data of a VkPipelineCache.
plait_status vulkan_program_load(backend_device *opened, const executable *code, backend_program **out_program);
void *vulkan_program_take_binary(backend_device *opened, backend_program *loaded, size_t *out_size);
void vulkan_program_unload(backend_device *opened, backend_program *loaded);

#endif
