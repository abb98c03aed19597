// The Vulkan peer's one recording: a shader's pipeline, its buffers and descriptor sets, and its command buffer.
#include "device.h"
#include "vulkan_peer.h"

static const uint32_t add_comp[] = {
#include "embedded/add.comp.inc"
};
static const uint32_t neighbour_comp[] = {
#include "embedded/neighbour.comp.inc"
};
static const uint32_t gemm_comp[] = {
#include "embedded/gemm.comp.inc"
};

#define MODULE(words)                                                                                                  \
    { VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = sizeof(words), .pCode = (words) }
static const VkShaderModuleCreateInfo modules[] = {
    [GLSL_ADD] = MODULE(add_comp), [GLSL_NEIGHBOUR] = MODULE(neighbour_comp), [GLSL_GEMM] = MODULE(gemm_comp)};

static struct {
    vulkan_recording asked;
    uint32_t buffer_count;
    peer_buffer buffers[MAX_BUFFERS];
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    VkDescriptorPool descriptors;
    VkCommandBuffer commands;
} held;

static void create_layouts(void) {
    VkDescriptorSetLayoutBinding bindings[MAX_BUFFERS];
    for (uint32_t i = 0; i < held.buffer_count; i++)
        bindings[i] =
            (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkDescriptorSetLayoutCreateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           .bindingCount = held.buffer_count, .pBindings = bindings};
    CHECK(vk.CreateDescriptorSetLayout(vk.device, &set, NULL, &held.set_layout));
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1,
                                         .pSetLayouts = &held.set_layout};
    CHECK(vk.CreatePipelineLayout(vk.device, &layout, NULL, &held.layout));
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 2 * held.buffer_count};
    VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 2, .poolSizeCount = 1,
                                       .pPoolSizes = &size};
    CHECK(vk.CreateDescriptorPool(vk.device, &pool, NULL, &held.descriptors));
}

static void create_pipeline(void) {
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .layout = held.layout,
                                        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"}};
    CHECK(vk.CreateShaderModule(vk.device, &modules[held.asked.shader], NULL, &info.stage.module));
    CHECK(vk.CreateComputePipelines(vk.device, VK_NULL_HANDLE, 1, &info, NULL, &held.pipeline));
    vk.DestroyShaderModule(vk.device, info.stage.module, NULL);
}

static VkDescriptorSet create_set(bool swaps) {
    VkDescriptorSet set;
    VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL, held.descriptors, 1,
                                        &held.set_layout};
    CHECK(vk.AllocateDescriptorSets(vk.device, &info, &set));
    for (uint32_t i = 0, last = held.buffer_count - 1; i <= last; i++) {
        VkDescriptorBufferInfo buffer = {held.buffers[swaps && (i == 0 || i == last) ? last - i : i].buffer, 0,
                                         VK_WHOLE_SIZE};
        VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                      .dstSet = set,
                                      .dstBinding = i,
                                      .descriptorCount = 1,
                                      .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                      .pBufferInfo = &buffer};
        vk.UpdateDescriptorSets(vk.device, 1, &write, 0, NULL);
    }
    return set;
}

// The first step needs no barrier where the host has waited for the round before it.
static void record(void) {
    VkDescriptorSet sets[] = {create_set(false), create_set(true)};
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                               VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    const uint32_t *grid = held.asked.work->groups;
    held.commands = peer_begin(held.asked.is_queued ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT : 0);
    vk.CmdBindPipeline(held.commands, VK_PIPELINE_BIND_POINT_COMPUTE, held.pipeline);
    for (unsigned step = 0; step < held.asked.steps; step++) {
        if (step || held.asked.is_queued)
            vk.CmdPipelineBarrier(held.commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                  VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
        vk.CmdBindDescriptorSets(held.commands, VK_PIPELINE_BIND_POINT_COMPUTE, held.layout, 0, 1, &sets[step % 2], 0,
                                 NULL);
        vk.CmdDispatch(held.commands, grid[0], grid[1], grid[2]);
    }
    CHECK(vk.EndCommandBuffer(held.commands));
}

static void write_buffer(void *buffers, unsigned buffer, size_t offset, const void *data, size_t size) {
    peer_buffer_write(((peer_buffer *)buffers)[buffer], offset, data, size);
}

static void read_buffer(void *buffers, unsigned buffer, size_t offset, void *out_data, size_t size) {
    peer_buffer_read(((peer_buffer *)buffers)[buffer], offset, out_data, size);
}

static const peer_buffers *create(const vulkan_recording *recording) {
    static const peer_buffers access = {write_buffer, read_buffer, held.buffers};
    held.asked = *recording;
    held.buffer_count = recording->work->buffer_count;
    for (uint32_t i = 0; i < held.buffer_count; i++)
        held.buffers[i] = peer_buffer_create(workload_bytes(recording->work, i));
    create_layouts();
    create_pipeline();
    record();
    return &access;
}

static void run(__attribute__((unused)) void *context, unsigned rounds) {
    unsigned at_once = held.asked.is_queued ? rounds : 1;
    for (unsigned done = 0; done < rounds; done += at_once) peer_submit(held.commands, at_once);
}

static void free_recording(void) {
    vk.FreeCommandBuffers(vk.device, vk.pool, 1, &held.commands);
    vk.DestroyPipeline(vk.device, held.pipeline, NULL);
    vk.DestroyDescriptorPool(vk.device, held.descriptors, NULL);
    vk.DestroyPipelineLayout(vk.device, held.layout, NULL);
    vk.DestroyDescriptorSetLayout(vk.device, held.set_layout, NULL);
    for (uint32_t i = 0; i < held.buffer_count; i++) peer_buffer_free(held.buffers[i]);
}

const vulkan_peer *vulkan_peer_open(plait_device *device, const char **out_reason) {
    static vulkan_peer peer = {"GLSL on plain Vulkan, recorded once, with a wait that polls", .create = create, run,
                               free_recording, peer_device_close};
    const plait_device_info *info;
    require(plait_device_get_info(device, &info));
    *out_reason = peer_device_open(info->description);
    peer.runs_gemm = vk.runs_gemm;
    return *out_reason ? NULL : &peer;
}
