// The types, functions and constants that plait uses of Vulkan, declared here so that building needs no SDK. Each has
// Khronos's name with `vk_` for its prefix. They are X-macro lists, so that loader.c can look up each function, and
// tests/vulkan/test_headers.c can check each against Khronos's header.
#ifndef PLAIT_BACKENDS_VULKAN_KHRONOS_H
#define PLAIT_BACKENDS_VULKAN_KHRONOS_H

#include <stddef.h>
#include <stdint.h>

_Static_assert(sizeof(void *) == 8, "the handles and the gaps below are those of a 64-bit system");

typedef int32_t vk_Result; // 0 is success, and an error is negative
typedef void (*vk_function)(void);

// clang-format off
#define VULKAN_HANDLES(X) \
    X(Image) \
    X(Buffer) X(CommandBuffer) X(CommandPool) X(DescriptorSetLayout) X(Device) X(DeviceMemory) X(Fence) X(Instance) \
    X(PhysicalDevice) X(Pipeline) X(PipelineCache) X(PipelineLayout) X(QueryPool) X(Queue) X(Semaphore) \
    X(ShaderModule)

#define VULKAN_RESULTS(X) \
    X(TIMEOUT, 2) X(SUCCESS, 0) X(ERROR_OUT_OF_HOST_MEMORY, -1) X(ERROR_OUT_OF_DEVICE_MEMORY, -2) \
    X(ERROR_INITIALIZATION_FAILED, -3) X(ERROR_DEVICE_LOST, -4) X(ERROR_MEMORY_MAP_FAILED, -5) \
    X(ERROR_LAYER_NOT_PRESENT, -6) X(ERROR_EXTENSION_NOT_PRESENT, -7) X(ERROR_FEATURE_NOT_PRESENT, -8) \
    X(ERROR_INCOMPATIBLE_DRIVER, -9) X(ERROR_TOO_MANY_OBJECTS, -10) X(ERROR_UNKNOWN, -13)

#define VULKAN_CONSTANTS(X) \
    X(ACCESS_HOST_READ_BIT, 0x2000) X(ACCESS_HOST_WRITE_BIT, 0x4000) X(ACCESS_MEMORY_READ_BIT, 0x8000) \
    X(ACCESS_MEMORY_WRITE_BIT, 0x10000) X(ACCESS_SHADER_READ_BIT, 0x20) X(ACCESS_SHADER_WRITE_BIT, 0x40) \
    X(ACCESS_TRANSFER_READ_BIT, 0x800) X(ACCESS_TRANSFER_WRITE_BIT, 0x1000) X(BUFFER_CREATE_SPARSE_BINDING_BIT, 0x1) \
    X(BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT, 0x20000) X(BUFFER_USAGE_STORAGE_BUFFER_BIT, 0x20) \
    X(BUFFER_USAGE_TRANSFER_DST_BIT, 0x2) X(BUFFER_USAGE_TRANSFER_SRC_BIT, 0x1) \
    X(COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, 0x1) X(COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, 0x4) \
    X(COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, 0x2) X(COMPONENT_TYPE_BFLOAT16_KHR, 1000141000) \
    X(COMPONENT_TYPE_FLOAT16_KHR, 0) X(COMPONENT_TYPE_FLOAT32_KHR, 1) X(COMPONENT_TYPE_SINT32_KHR, 5) \
    X(COMPONENT_TYPE_SINT8_KHR, 3) X(COMPONENT_TYPE_UINT32_KHR, 9) X(COMPONENT_TYPE_UINT8_KHR, 7) \
    X(DRIVER_ID_MESA_LLVMPIPE, 13) X(DRIVER_ID_NVIDIA_PROPRIETARY, 4) \
    X(INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR, 0x1) X(MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT, 0x2) \
    X(MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0x1) X(MEMORY_PROPERTY_HOST_CACHED_BIT, 0x8) \
    X(MEMORY_PROPERTY_HOST_COHERENT_BIT, 0x4) X(MEMORY_PROPERTY_HOST_VISIBLE_BIT, 0x2) X(PHYSICAL_DEVICE_TYPE_CPU, 4) \
    X(PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, 2) X(PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, 1) \
    X(PIPELINE_BIND_POINT_COMPUTE, 1) X(PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT, 0x2) \
    X(PIPELINE_STAGE_ALL_COMMANDS_BIT, 0x10000) X(PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, 0x2000) \
    X(PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0x800) X(PIPELINE_STAGE_HOST_BIT, 0x4000) \
    X(PIPELINE_STAGE_TRANSFER_BIT, 0x1000) X(QUERY_RESULT_64_BIT, 0x1) X(QUERY_RESULT_WAIT_BIT, 0x2) \
    X(QUERY_TYPE_TIMESTAMP, 2) X(QUEUE_COMPUTE_BIT, 0x2) X(QUEUE_GRAPHICS_BIT, 0x1) X(QUEUE_SPARSE_BINDING_BIT, 0x8) \
    X(QUEUE_TRANSFER_BIT, 0x4) X(SCOPE_SUBGROUP_KHR, 3) X(SEMAPHORE_TYPE_TIMELINE, 1) \
    X(SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL, 1) X(SHADER_STAGE_COMPUTE_BIT, 0x20) X(SHARING_MODE_CONCURRENT, 1) \
    X(SHARING_MODE_EXCLUSIVE, 0) X(STRUCTURE_TYPE_APPLICATION_INFO, 0) X(STRUCTURE_TYPE_BIND_SPARSE_INFO, 7) \
    X(STRUCTURE_TYPE_BUFFER_CREATE_INFO, 12) X(STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, 1000244001) \
    X(STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, 40) X(STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, 42) \
    X(STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, 39) X(STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, 29) \
    X(STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR, 1000506001) X(STRUCTURE_TYPE_DEVICE_CREATE_INFO, 3) \
    X(STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, 2) X(STRUCTURE_TYPE_FENCE_CREATE_INFO, 8) \
    X(STRUCTURE_TYPE_INSTANCE_CREATE_INFO, 1) X(STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, 6) \
    X(STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, 1000060000) X(STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, 5) \
    X(STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, 1000127001) \
    X(STRUCTURE_TYPE_MEMORY_BARRIER, 46) \
    X(STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR, 1000506000) \
    X(STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, 1000059000) \
    X(STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, 1000413001) \
    X(STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, 1000059001) \
    X(STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT, 1000260000) \
    X(STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR, 1000141000) \
    X(STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FMA_FEATURES_KHR, 1000579000) \
    X(STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR, 1000434000) \
    X(STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES, 1000225002) \
    X(STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES, 1000225000) \
    X(STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, 49) \
    X(STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, 50) \
    X(STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, 51) \
    X(STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES, 52) X(STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO, 17) \
    X(STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, 30) X(STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, 18) \
    X(STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, 1000225001) \
    X(STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, 11) X(STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, 9) \
    X(STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, 1000207002) X(STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, 1000207004) \
    X(STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, 16) X(STRUCTURE_TYPE_SUBMIT_INFO, 4) \
    X(STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, 1000207003) X(SUBGROUP_FEATURE_ARITHMETIC_BIT, 0x4) \
    X(SUBGROUP_FEATURE_BALLOT_BIT, 0x8) X(SUBGROUP_FEATURE_BASIC_BIT, 0x1) X(SUBGROUP_FEATURE_SHUFFLE_BIT, 0x10)

// Those that plait only ever passes as NULL.
#define VULKAN_OPAQUE_STRUCTS(X) \
    X(AllocationCallbacks) X(BufferMemoryBarrier) X(CommandBufferInheritanceInfo) X(ImageMemoryBarrier) \
    X(SpecializationInfo)

// S(name, members). A member is M(type, name) or an array A(type, name, count). GAP(from, to) stands for the members
// between those offsets, which plait does not use.
#define VULKAN_STRUCTS(S, M, A, GAP) \
    S(MemoryBarrier, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, srcAccessMask) M(uint32_t, dstAccessMask)) \
    S(ApplicationInfo, M(uint32_t, sType) M(const void *, pNext) M(const char *, pApplicationName) \
      M(uint32_t, applicationVersion) M(const char *, pEngineName) M(uint32_t, engineVersion) \
      M(uint32_t, apiVersion)) \
    S(InstanceCreateInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags) \
      M(const vk_ApplicationInfo *, pApplicationInfo) M(uint32_t, enabledLayerCount) \
      M(const char *const *, ppEnabledLayerNames) M(uint32_t, enabledExtensionCount) \
      M(const char *const *, ppEnabledExtensionNames)) \
    S(PhysicalDeviceLimits, GAP(0, 32) M(uint32_t, maxPushConstantsSize) M(uint32_t, maxMemoryAllocationCount) \
      GAP(40, 56) M(uint64_t, sparseAddressSpaceSize) GAP(64, 216) M(uint32_t, maxComputeSharedMemorySize) \
      A(uint32_t, maxComputeWorkGroupCount, 3) M(uint32_t, maxComputeWorkGroupInvocations) \
      A(uint32_t, maxComputeWorkGroupSize, 3) GAP(248, 424) M(float, timestampPeriod) GAP(428, 496) \
      M(uint64_t, nonCoherentAtomSize)) \
    S(MemoryType, M(uint32_t, propertyFlags) M(uint32_t, heapIndex)) \
    S(MemoryHeap, M(uint64_t, size) M(uint32_t, flags)) \
    S(PhysicalDeviceMemoryProperties, M(uint32_t, memoryTypeCount) A(vk_MemoryType, memoryTypes, 32) \
      M(uint32_t, memoryHeapCount) A(vk_MemoryHeap, memoryHeaps, 16)) \
    S(PhysicalDeviceSparseProperties, M(uint32_t, residencyStandard2DBlockShape) \
      M(uint32_t, residencyStandard2DMultisampleBlockShape) M(uint32_t, residencyStandard3DBlockShape) \
      M(uint32_t, residencyAlignedMipSize) M(uint32_t, residencyNonResidentStrict)) \
    S(PhysicalDeviceProperties, M(uint32_t, apiVersion) M(uint32_t, driverVersion) M(uint32_t, vendorID) \
      M(uint32_t, deviceID) M(uint32_t, deviceType) A(char, deviceName, 256) A(uint8_t, pipelineCacheUUID, 16) \
      M(vk_PhysicalDeviceLimits, limits) M(vk_PhysicalDeviceSparseProperties, sparseProperties)) \
    S(Extent3D, M(uint32_t, width) M(uint32_t, height) M(uint32_t, depth)) \
    S(QueueFamilyProperties, M(uint32_t, queueFlags) M(uint32_t, queueCount) M(uint32_t, timestampValidBits) \
      M(vk_Extent3D, minImageTransferGranularity)) \
    S(DeviceQueueCreateInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags) \
      M(uint32_t, queueFamilyIndex) M(uint32_t, queueCount) M(const float *, pQueuePriorities)) \
    S(PhysicalDeviceFeatures, GAP(0, 156) M(uint32_t, shaderFloat64) M(uint32_t, shaderInt64) \
      M(uint32_t, shaderInt16) GAP(168, 176) M(uint32_t, sparseBinding) GAP(180, 220)) \
    S(DeviceCreateInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags) \
      M(uint32_t, queueCreateInfoCount) M(const vk_DeviceQueueCreateInfo *, pQueueCreateInfos) \
      M(uint32_t, enabledLayerCount) M(const char *const *, ppEnabledLayerNames) M(uint32_t, enabledExtensionCount) \
      M(const char *const *, ppEnabledExtensionNames) M(const vk_PhysicalDeviceFeatures *, pEnabledFeatures)) \
    S(ExtensionProperties, A(char, extensionName, 256) M(uint32_t, specVersion)) \
    S(SubmitInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, waitSemaphoreCount) \
      M(const vk_Semaphore *, pWaitSemaphores) M(const uint32_t *, pWaitDstStageMask) M(uint32_t, commandBufferCount) \
      M(const vk_CommandBuffer *, pCommandBuffers) M(uint32_t, signalSemaphoreCount) \
      M(const vk_Semaphore *, pSignalSemaphores)) \
    S(MappedMemoryRange, M(uint32_t, sType) M(const void *, pNext) M(vk_DeviceMemory, memory) M(uint64_t, offset) \
      M(uint64_t, size)) \
    S(MemoryAllocateInfo, M(uint32_t, sType) M(const void *, pNext) M(uint64_t, allocationSize) \
      M(uint32_t, memoryTypeIndex)) \
    S(MemoryRequirements, M(uint64_t, size) M(uint64_t, alignment) M(uint32_t, memoryTypeBits)) \
    S(SparseMemoryBind, M(uint64_t, resourceOffset) M(uint64_t, size) M(vk_DeviceMemory, memory) \
      M(uint64_t, memoryOffset) M(uint32_t, flags)) \
    S(SparseBufferMemoryBindInfo, M(vk_Buffer, buffer) M(uint32_t, bindCount) M(const vk_SparseMemoryBind *, pBinds)) \
    S(BindSparseInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, waitSemaphoreCount) \
      M(const vk_Semaphore *, pWaitSemaphores) M(uint32_t, bufferBindCount) \
      M(const vk_SparseBufferMemoryBindInfo *, pBufferBinds) GAP(48, 80) M(uint32_t, signalSemaphoreCount) \
      M(const vk_Semaphore *, pSignalSemaphores)) \
    S(FenceCreateInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags)) \
    S(SemaphoreCreateInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags)) \
    S(QueryPoolCreateInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags) M(uint32_t, queryType) \
      M(uint32_t, queryCount) M(uint32_t, pipelineStatistics)) \
    S(BufferCreateInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags) M(uint64_t, size) \
      M(uint32_t, usage) M(uint32_t, sharingMode) M(uint32_t, queueFamilyIndexCount) \
      M(const uint32_t *, pQueueFamilyIndices)) \
    S(CommandPoolCreateInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags) \
      M(uint32_t, queueFamilyIndex)) \
    S(CommandBufferAllocateInfo, M(uint32_t, sType) M(const void *, pNext) M(vk_CommandPool, commandPool) \
      M(uint32_t, level) M(uint32_t, commandBufferCount)) \
    S(CommandBufferBeginInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags) \
      M(const vk_CommandBufferInheritanceInfo *, pInheritanceInfo)) \
    S(BufferCopy, M(uint64_t, srcOffset) M(uint64_t, dstOffset) M(uint64_t, size)) \
    S(ShaderModuleCreateInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags) M(size_t, codeSize) \
      M(const uint32_t *, pCode)) \
    S(PipelineCacheCreateInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags) \
      M(size_t, initialDataSize) M(const void *, pInitialData)) \
    S(PipelineShaderStageCreateInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags) M(uint32_t, stage) \
      M(vk_ShaderModule, module) M(const char *, pName) M(const vk_SpecializationInfo *, pSpecializationInfo)) \
    S(ComputePipelineCreateInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags) \
      M(vk_PipelineShaderStageCreateInfo, stage) M(vk_PipelineLayout, layout) M(vk_Pipeline, basePipelineHandle) \
      M(int32_t, basePipelineIndex)) \
    S(PushConstantRange, M(uint32_t, stageFlags) M(uint32_t, offset) M(uint32_t, size)) \
    S(PipelineLayoutCreateInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags) \
      M(uint32_t, setLayoutCount) M(const vk_DescriptorSetLayout *, pSetLayouts) M(uint32_t, pushConstantRangeCount) \
      M(const vk_PushConstantRange *, pPushConstantRanges)) \
    S(MemoryDedicatedAllocateInfo, M(uint32_t, sType) M(const void *, pNext) M(vk_Image, image) M(vk_Buffer, buffer)) \
    S(MemoryAllocateFlagsInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags) M(uint32_t, deviceMask)) \
    S(PhysicalDeviceFeatures2, M(uint32_t, sType) M(void *, pNext) M(vk_PhysicalDeviceFeatures, features)) \
    S(PhysicalDeviceProperties2, M(uint32_t, sType) M(void *, pNext) M(vk_PhysicalDeviceProperties, properties)) \
    S(PhysicalDeviceVulkan11Features, M(uint32_t, sType) M(void *, pNext) M(uint32_t, storageBuffer16BitAccess) \
      GAP(20, 64)) \
    S(PhysicalDeviceVulkan11Properties, M(uint32_t, sType) M(void *, pNext) GAP(16, 64) M(uint32_t, subgroupSize) \
      M(uint32_t, subgroupSupportedStages) M(uint32_t, subgroupSupportedOperations) GAP(76, 104) \
      M(uint64_t, maxMemoryAllocationSize)) \
    S(PhysicalDeviceVulkan12Features, M(uint32_t, sType) M(void *, pNext) GAP(16, 24) \
      M(uint32_t, storageBuffer8BitAccess) GAP(28, 36) M(uint32_t, shaderBufferInt64Atomics) \
      M(uint32_t, shaderSharedInt64Atomics) M(uint32_t, shaderFloat16) M(uint32_t, shaderInt8) GAP(52, 152) \
      M(uint32_t, shaderSubgroupExtendedTypes) GAP(156, 164) M(uint32_t, timelineSemaphore) \
      M(uint32_t, bufferDeviceAddress) GAP(172, 180) M(uint32_t, vulkanMemoryModel) \
      M(uint32_t, vulkanMemoryModelDeviceScope) GAP(188, 208)) \
    S(PhysicalDeviceVulkan12Properties, M(uint32_t, sType) M(void *, pNext) M(uint32_t, driverID) \
      A(char, driverName, 256) A(char, driverInfo, 256) GAP(532, 536) M(uint32_t, denormBehaviorIndependence) \
      M(uint32_t, roundingModeIndependence) M(uint32_t, shaderSignedZeroInfNanPreserveFloat16) \
      M(uint32_t, shaderSignedZeroInfNanPreserveFloat32) M(uint32_t, shaderSignedZeroInfNanPreserveFloat64) \
      M(uint32_t, shaderDenormPreserveFloat16) GAP(560, 580) M(uint32_t, shaderRoundingModeRTEFloat16) GAP(584, 736)) \
    S(SemaphoreTypeCreateInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, semaphoreType) \
      M(uint64_t, initialValue)) \
    S(TimelineSemaphoreSubmitInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, waitSemaphoreValueCount) \
      M(const uint64_t *, pWaitSemaphoreValues) M(uint32_t, signalSemaphoreValueCount) \
      M(const uint64_t *, pSignalSemaphoreValues)) \
    S(SemaphoreWaitInfo, M(uint32_t, sType) M(const void *, pNext) M(uint32_t, flags) M(uint32_t, semaphoreCount) \
      M(const vk_Semaphore *, pSemaphores) M(const uint64_t *, pValues)) \
    S(BufferDeviceAddressInfo, M(uint32_t, sType) M(const void *, pNext) M(vk_Buffer, buffer)) \
    S(PhysicalDeviceMaintenance4Properties, M(uint32_t, sType) M(void *, pNext) M(uint64_t, maxBufferSize)) \
    S(PhysicalDeviceSubgroupSizeControlFeatures, M(uint32_t, sType) M(void *, pNext) M(uint32_t, subgroupSizeControl) \
      M(uint32_t, computeFullSubgroups)) \
    S(PhysicalDeviceSubgroupSizeControlProperties, M(uint32_t, sType) M(void *, pNext) M(uint32_t, minSubgroupSize) \
      M(uint32_t, maxSubgroupSize) M(uint32_t, maxComputeWorkgroupSubgroups) M(uint32_t, requiredSubgroupSizeStages)) \
    S(PipelineShaderStageRequiredSubgroupSizeCreateInfo, M(uint32_t, sType) M(const void *, pNext) \
      M(uint32_t, requiredSubgroupSize)) \
    S(PhysicalDeviceShaderBfloat16FeaturesKHR, M(uint32_t, sType) M(void *, pNext) M(uint32_t, shaderBFloat16Type) \
      M(uint32_t, shaderBFloat16DotProduct) M(uint32_t, shaderBFloat16CooperativeMatrix)) \
    S(PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR, M(uint32_t, sType) M(void *, pNext) \
      M(uint32_t, shaderMaximalReconvergence)) \
    S(CooperativeMatrixPropertiesKHR, M(uint32_t, sType) M(void *, pNext) M(uint32_t, MSize) M(uint32_t, NSize) \
      M(uint32_t, KSize) M(uint32_t, AType) M(uint32_t, BType) M(uint32_t, CType) M(uint32_t, ResultType) \
      M(uint32_t, saturatingAccumulation) M(uint32_t, scope)) \
    S(PhysicalDeviceCooperativeMatrixFeaturesKHR, M(uint32_t, sType) M(void *, pNext) M(uint32_t, cooperativeMatrix) \
      M(uint32_t, cooperativeMatrixRobustBufferAccess)) \
    S(PhysicalDeviceShaderFmaFeaturesKHR, M(uint32_t, sType) M(void *, pNext) M(uint32_t, shaderFmaFloat16) \
      M(uint32_t, shaderFmaFloat32) M(uint32_t, shaderFmaFloat64)) \
    S(PhysicalDeviceShaderAtomicFloatFeaturesEXT, M(uint32_t, sType) M(void *, pNext) \
      M(uint32_t, shaderBufferFloat32Atomics) M(uint32_t, shaderBufferFloat32AtomicAdd) \
      M(uint32_t, shaderBufferFloat64Atomics) M(uint32_t, shaderBufferFloat64AtomicAdd) GAP(32, 64))

// X(result, name, parameters), by what the function is looked up with: nothing, an instance or a device.
#define VULKAN_GLOBAL_CALLS(X) \
    X(vk_Result, CreateInstance, const vk_InstanceCreateInfo *, const vk_AllocationCallbacks *, vk_Instance *) \
    X(vk_Result, EnumerateInstanceExtensionProperties, const char *, uint32_t *, vk_ExtensionProperties *) \
    X(vk_Result, EnumerateInstanceVersion, uint32_t *)
#define VULKAN_INSTANCE_CALLS(X) \
    X(vk_Result, EnumeratePhysicalDevices, vk_Instance, uint32_t *, vk_PhysicalDevice *) \
    X(void, GetPhysicalDeviceProperties, vk_PhysicalDevice, vk_PhysicalDeviceProperties *) \
    X(void, GetPhysicalDeviceQueueFamilyProperties, vk_PhysicalDevice, uint32_t *, vk_QueueFamilyProperties *) \
    X(void, GetPhysicalDeviceMemoryProperties, vk_PhysicalDevice, vk_PhysicalDeviceMemoryProperties *) \
    X(vk_function, GetDeviceProcAddr, vk_Device, const char *) \
    X(vk_Result, CreateDevice, vk_PhysicalDevice, const vk_DeviceCreateInfo *, const vk_AllocationCallbacks *, \
      vk_Device *) \
    X(vk_Result, EnumerateDeviceExtensionProperties, vk_PhysicalDevice, const char *, uint32_t *, \
      vk_ExtensionProperties *) \
    X(void, GetPhysicalDeviceFeatures2, vk_PhysicalDevice, vk_PhysicalDeviceFeatures2 *) \
    X(void, GetPhysicalDeviceProperties2, vk_PhysicalDevice, vk_PhysicalDeviceProperties2 *) \
    X(vk_Result, GetPhysicalDeviceCooperativeMatrixPropertiesKHR, vk_PhysicalDevice, uint32_t *, \
      vk_CooperativeMatrixPropertiesKHR *)
#define VULKAN_DEVICE_CALLS(X) \
    X(void, DestroyDevice, vk_Device, const vk_AllocationCallbacks *) \
    X(void, GetDeviceQueue, vk_Device, uint32_t, uint32_t, vk_Queue *) \
    X(vk_Result, QueueSubmit, vk_Queue, uint32_t, const vk_SubmitInfo *, vk_Fence) \
    X(vk_Result, DeviceWaitIdle, vk_Device) \
    X(vk_Result, AllocateMemory, vk_Device, const vk_MemoryAllocateInfo *, const vk_AllocationCallbacks *, \
      vk_DeviceMemory *) \
    X(void, FreeMemory, vk_Device, vk_DeviceMemory, const vk_AllocationCallbacks *) \
    X(vk_Result, MapMemory, vk_Device, vk_DeviceMemory, uint64_t, uint64_t, uint32_t, void **) \
    X(vk_Result, FlushMappedMemoryRanges, vk_Device, uint32_t, const vk_MappedMemoryRange *) \
    X(vk_Result, InvalidateMappedMemoryRanges, vk_Device, uint32_t, const vk_MappedMemoryRange *) \
    X(vk_Result, BindBufferMemory, vk_Device, vk_Buffer, vk_DeviceMemory, uint64_t) \
    X(void, GetBufferMemoryRequirements, vk_Device, vk_Buffer, vk_MemoryRequirements *) \
    X(vk_Result, QueueBindSparse, vk_Queue, uint32_t, const vk_BindSparseInfo *, vk_Fence) \
    X(vk_Result, CreateFence, vk_Device, const vk_FenceCreateInfo *, const vk_AllocationCallbacks *, vk_Fence *) \
    X(void, DestroyFence, vk_Device, vk_Fence, const vk_AllocationCallbacks *) \
    X(vk_Result, WaitForFences, vk_Device, uint32_t, const vk_Fence *, uint32_t, uint64_t) \
    X(vk_Result, CreateSemaphore, vk_Device, const vk_SemaphoreCreateInfo *, const vk_AllocationCallbacks *, \
      vk_Semaphore *) \
    X(void, DestroySemaphore, vk_Device, vk_Semaphore, const vk_AllocationCallbacks *) \
    X(vk_Result, CreateQueryPool, vk_Device, const vk_QueryPoolCreateInfo *, const vk_AllocationCallbacks *, \
      vk_QueryPool *) \
    X(void, DestroyQueryPool, vk_Device, vk_QueryPool, const vk_AllocationCallbacks *) \
    X(vk_Result, CreateBuffer, vk_Device, const vk_BufferCreateInfo *, const vk_AllocationCallbacks *, vk_Buffer *) \
    X(void, DestroyBuffer, vk_Device, vk_Buffer, const vk_AllocationCallbacks *) \
    X(vk_Result, CreateCommandPool, vk_Device, const vk_CommandPoolCreateInfo *, const vk_AllocationCallbacks *, \
      vk_CommandPool *) \
    X(void, DestroyCommandPool, vk_Device, vk_CommandPool, const vk_AllocationCallbacks *) \
    X(vk_Result, AllocateCommandBuffers, vk_Device, const vk_CommandBufferAllocateInfo *, vk_CommandBuffer *) \
    X(void, FreeCommandBuffers, vk_Device, vk_CommandPool, uint32_t, const vk_CommandBuffer *) \
    X(vk_Result, BeginCommandBuffer, vk_CommandBuffer, const vk_CommandBufferBeginInfo *) \
    X(vk_Result, EndCommandBuffer, vk_CommandBuffer) \
    X(void, CmdCopyBuffer, vk_CommandBuffer, vk_Buffer, vk_Buffer, uint32_t, const vk_BufferCopy *) \
    X(void, CmdFillBuffer, vk_CommandBuffer, vk_Buffer, uint64_t, uint64_t, uint32_t) \
    X(void, CmdPipelineBarrier, vk_CommandBuffer, uint32_t, uint32_t, uint32_t, uint32_t, const vk_MemoryBarrier *, \
      uint32_t, const vk_BufferMemoryBarrier *, uint32_t, const vk_ImageMemoryBarrier *) \
    X(void, CmdResetQueryPool, vk_CommandBuffer, vk_QueryPool, uint32_t, uint32_t) \
    X(void, CmdWriteTimestamp, vk_CommandBuffer, uint32_t, vk_QueryPool, uint32_t) \
    X(void, CmdCopyQueryPoolResults, vk_CommandBuffer, vk_QueryPool, uint32_t, uint32_t, vk_Buffer, uint64_t, \
      uint64_t, uint32_t) \
    X(vk_Result, CreateShaderModule, vk_Device, const vk_ShaderModuleCreateInfo *, const vk_AllocationCallbacks *, \
      vk_ShaderModule *) \
    X(void, DestroyShaderModule, vk_Device, vk_ShaderModule, const vk_AllocationCallbacks *) \
    X(vk_Result, CreatePipelineCache, vk_Device, const vk_PipelineCacheCreateInfo *, const vk_AllocationCallbacks *, \
      vk_PipelineCache *) \
    X(void, DestroyPipelineCache, vk_Device, vk_PipelineCache, const vk_AllocationCallbacks *) \
    X(vk_Result, GetPipelineCacheData, vk_Device, vk_PipelineCache, size_t *, void *) \
    X(vk_Result, CreateComputePipelines, vk_Device, vk_PipelineCache, uint32_t, const vk_ComputePipelineCreateInfo *, \
      const vk_AllocationCallbacks *, vk_Pipeline *) \
    X(void, DestroyPipeline, vk_Device, vk_Pipeline, const vk_AllocationCallbacks *) \
    X(vk_Result, CreatePipelineLayout, vk_Device, const vk_PipelineLayoutCreateInfo *, \
      const vk_AllocationCallbacks *, vk_PipelineLayout *) \
    X(void, DestroyPipelineLayout, vk_Device, vk_PipelineLayout, const vk_AllocationCallbacks *) \
    X(void, CmdBindPipeline, vk_CommandBuffer, uint32_t, vk_Pipeline) \
    X(void, CmdDispatch, vk_CommandBuffer, uint32_t, uint32_t, uint32_t) \
    X(void, CmdPushConstants, vk_CommandBuffer, vk_PipelineLayout, uint32_t, uint32_t, uint32_t, const void *) \
    X(vk_Result, GetSemaphoreCounterValue, vk_Device, vk_Semaphore, uint64_t *) \
    X(vk_Result, WaitSemaphores, vk_Device, const vk_SemaphoreWaitInfo *, uint64_t) \
    X(uint64_t, GetBufferDeviceAddress, vk_Device, const vk_BufferDeviceAddressInfo *)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declarators
#define VULKAN_HANDLE(name) typedef struct Vk##name##_T *vk_##name;
#define VULKAN_CONSTANT(name, value) vk_##name = (value),
#define VULKAN_MEMBER(type, name) type name;
#define VULKAN_ARRAY(type, name, count) type name[count];
#define VULKAN_GAP(from, to) unsigned char unused_from_##from[(to) - (from)];
#define VULKAN_CALL(result, name, ...) result (*name)(__VA_ARGS__);
#define VULKAN_OPAQUE_STRUCT(name) typedef struct Vk##name vk_##name;
#ifdef VULKAN_CORE_H_ // with Khronos's header in sight, its structs stand for ours, so that the calls' types can be compared
#define VULKAN_STRUCT(name, members) VULKAN_OPAQUE_STRUCT(name)
#else
#define VULKAN_STRUCT(name, members) typedef struct { members } vk_##name;
#endif
// NOLINTEND(bugprone-macro-parentheses)

enum { VULKAN_RESULTS(VULKAN_CONSTANT) VULKAN_CONSTANTS(VULKAN_CONSTANT) };
VULKAN_HANDLES(VULKAN_HANDLE)
VULKAN_OPAQUE_STRUCTS(VULKAN_OPAQUE_STRUCT)
VULKAN_STRUCTS(VULKAN_STRUCT, VULKAN_MEMBER, VULKAN_ARRAY, VULKAN_GAP)
typedef struct { VULKAN_GLOBAL_CALLS(VULKAN_CALL) } vk_global_calls;
typedef struct { VULKAN_INSTANCE_CALLS(VULKAN_CALL) } vk_instance_calls;
typedef struct { VULKAN_DEVICE_CALLS(VULKAN_CALL) } vk_device_calls;
// clang-format on

#endif
