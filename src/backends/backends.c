// The back ends that are built in.
#include "backends/cpu/cpu.h"
#include "backends/cuda/cuda.h"
#include "backends/reference/reference.h"
#include "backends/vulkan/vulkan.h"
#include "backends/webgpu/webgpu.h"

const backend *const backends[] = {&cuda_backend, &vulkan_backend,    &webgpu_backend,
                                   &cpu_backend,  &reference_backend, NULL};
