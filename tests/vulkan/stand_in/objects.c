// The calls that the stand-in only counts, or makes fail.
#include "vulkan/stand_in/stand_in.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of names
#define CREATE(name)                                                                                                   \
    static VkResult Create##name(VkDevice device, const Vk##name##CreateInfo *info, const VkAllocationCallbacks *heap, \
                                 Vk##name *out) {                                                                      \
        VkResult result = injected_failure();                                                                          \
        if (!result) result = real.device.Create##name(device, info, heap, out);                                       \
        stand_in_controls.objects += !result;                                                                          \
        return result;                                                                                                 \
    }
#define DESTROY(name)                                                                                                  \
    static void Destroy##name(VkDevice device, Vk##name object, const VkAllocationCallbacks *heap) {                   \
        stand_in_controls.objects -= object != NULL;                                                                   \
        real.device.Destroy##name(device, object, heap);                                                               \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define CREATED(X) X(Semaphore) X(Fence) X(QueryPool) X(ShaderModule) X(PipelineLayout)
#define DESTROYED(X)                                                                                                   \
    X(Buffer) X(Fence) X(CommandPool) X(QueryPool) X(ShaderModule) X(PipelineLayout) X(PipelineCache) X(Pipeline)
CREATED(CREATE)
DESTROYED(DESTROY)

static VkResult CreatePipelineCache(VkDevice device, const VkPipelineCacheCreateInfo *info,
                                    const VkAllocationCallbacks *heap, VkPipelineCache *out_cache) {
    stand_in_controls.counts.seeded_caches += info->initialDataSize != 0;
    VkResult result = injected_failure();
    if (!result) result = real.device.CreatePipelineCache(device, info, heap, out_cache);
    stand_in_controls.objects += !result;
    return result;
}

static VkResult GetPipelineCacheData(VkDevice device, VkPipelineCache cache, size_t *size, void *out_data) {
    VkResult failure = injected_failure();
    return failure ? failure : real.device.GetPipelineCacheData(device, cache, size, out_data);
}

static VkResult CreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                       const VkComputePipelineCreateInfo *infos, const VkAllocationCallbacks *heap,
                                       VkPipeline *out_pipelines) {
    VkResult result = injected_failure();
    bool is_alone = real.is_nvidias && device == real.device_with_queues;
    if (is_alone) begin_alone("a pipeline's creation");
    if (!result) result = real.device.CreateComputePipelines(device, cache, count, infos, heap, out_pipelines);
    if (is_alone) end_alone();
    stand_in_controls.objects += result ? 0 : count;
    return result;
}

static VkResult AllocateCommandBuffers(VkDevice device, const VkCommandBufferAllocateInfo *info,
                                       VkCommandBuffer *out_commands) {
    VkResult failure = injected_failure();
    if (failure) *out_commands = NULL;
    return failure ? failure : real.device.AllocateCommandBuffers(device, info, out_commands);
}

static VkResult EndCommandBuffer(VkCommandBuffer commands) {
    VkResult failure = injected_failure();
    return failure ? failure : real.device.EndCommandBuffer(commands);
}

#define REPLACE_CREATE(name) REPLACE(Create##name),
#define REPLACE_DESTROY(name) REPLACE(Destroy##name),
const replacement object_replacements[] = {
    REPLACE(CreatePipelineCache),    REPLACE(GetPipelineCacheData),
    REPLACE(CreateComputePipelines), REPLACE(AllocateCommandBuffers),
    REPLACE(EndCommandBuffer),       CREATED(REPLACE_CREATE) DESTROYED(REPLACE_DESTROY){0}};
