// Launches, copies, fills and barriers as Vulkan's commands.
#include "backends/vulkan/encoder.h"

#include <string.h>
#include <sys/param.h>

enum {
    WORD = 4,
    LONGEST_TRANSFER = 1 << 30, // in one command, since a driver may count its bytes in 32 bits
    FIRST_WORD = offsetof(ir_arguments, first) / WORD,
};

// Barriers

static uint32_t writes_of(uint32_t stages) {
    if (stages & vk_PIPELINE_STAGE_ALL_COMMANDS_BIT) return vk_ACCESS_MEMORY_WRITE_BIT;
    return (stages & vk_PIPELINE_STAGE_COMPUTE_SHADER_BIT ? vk_ACCESS_SHADER_WRITE_BIT : 0) |
           (stages & vk_PIPELINE_STAGE_TRANSFER_BIT ? vk_ACCESS_TRANSFER_WRITE_BIT : 0) |
           (stages & vk_PIPELINE_STAGE_HOST_BIT ? vk_ACCESS_HOST_WRITE_BIT : 0);
}

static uint32_t reads_of(uint32_t stages) {
    if (stages & vk_PIPELINE_STAGE_ALL_COMMANDS_BIT) return vk_ACCESS_MEMORY_READ_BIT;
    return (stages & vk_PIPELINE_STAGE_COMPUTE_SHADER_BIT ? vk_ACCESS_SHADER_READ_BIT : 0) |
           (stages & vk_PIPELINE_STAGE_TRANSFER_BIT ? vk_ACCESS_TRANSFER_READ_BIT : 0) |
           (stages & vk_PIPELINE_STAGE_HOST_BIT ? vk_ACCESS_HOST_READ_BIT : 0);
}

static void add_barrier(const vulkan_encoder *encoder, uint32_t from, uint32_t to) {
    vk_MemoryBarrier barrier = {vk_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, writes_of(from), reads_of(to) | writes_of(to)};
    encoder->device->vk.CmdPipelineBarrier(encoder->commands, from, to, 0, 1, &barrier, 0, NULL, 0, NULL);
}

void vulkan_encode_barrier(vulkan_encoder *encoder, uint32_t next_stages) {
    if (encoder->stages) add_barrier(encoder, encoder->stages, next_stages);
    encoder->stages = next_stages;
}

// A semaphore's signal covers only the device's accesses.
vk_Result vulkan_encode_end(vulkan_encoder *encoder) {
    if (encoder->host_sources) add_barrier(encoder, encoder->host_sources, vk_PIPELINE_STAGE_HOST_BIT);
    return encoder->device->vk.EndCommandBuffer(encoder->commands);
}

// Launches

static uint32_t groups_on(const command *launch, int axis) {
    uint32_t groups = launch->arguments->groups[axis];
    return axis ? groups : (groups - 1) / ((const vulkan_program *)launch->program)->info.groups_per_block + 1;
}

static uint32_t parts_on(const vulkan_device *device, const command *launch, int axis) {
    uint32_t groups = groups_on(launch, axis), limit = device->adapter->max_groups[axis];
    return groups <= limit ? 1 : (groups - 1) / limit + 1;
}

uint64_t vulkan_count_parts(const vulkan_device *device, const command *launch) {
    return (uint64_t)parts_on(device, launch, 0) * parts_on(device, launch, 1) * parts_on(device, launch, 2);
}

static bool writes_mapped_memory(vulkan_device *device, const command *launch) {
    const ir_signature *signature = ((const vulkan_program *)launch->program)->signature;
    if (vulkan_memory_is_unified(&device->memory)) return true;
    for (uint32_t i = 0; i < signature->slot_count; i++) {
        const ir_variable *binding = signature->slots[i].variable;
        if ((binding->written || binding->atomic) && vulkan_locate(device, launch->arguments->slots[i].address).host)
            return true;
    }
    return false;
}

static void push_constants(const vulkan_encoder *encoder, const command *launch, const uint32_t *first,
                           uint64_t copy_address) {
    const vulkan_program *program = launch->program;
    const uint64_t addresses[] = {copy_address, program->tables.address};
    uint32_t words[SPIRV_MAX_PUSHED_WORDS], count = program->info.pushed_count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = program->info.pushed[i], half = index - SPIRV_PUSH_ARGUMENTS;
        if (index >= SPIRV_PUSH_ARGUMENTS) {
            words[i] = (uint32_t)(addresses[half / 2] >> half % 2 * 32);
        } else if (index - FIRST_WORD < 3) {
            words[i] = first[index - FIRST_WORD];
        } else {
            memcpy(&words[i], (const char *)launch->arguments + (size_t)index * WORD, WORD);
        }
    }
    const vulkan_device *device = encoder->device;
    if (count)
        device->vk.CmdPushConstants(encoder->commands, device->layout, vk_SHADER_STAGE_COMPUTE_BIT, 0, count * WORD,
                                    words);
}

void vulkan_encode_part(vulkan_encoder *encoder, const command *launch, uint64_t part, const device_memory *arguments,
                        uint64_t offset) {
    vulkan_device *device = encoder->device;
    const vulkan_program *program = launch->program;
    uint32_t first[3] = {0}, groups[3];
    for (int axis = 0; axis < 3; axis++) {
        uint32_t limit = device->adapter->max_groups[axis];
        if (part) {
            first[axis] = (uint32_t)(part % parts_on(device, launch, axis)) * limit;
            part /= parts_on(device, launch, axis);
        }
        groups[axis] = MIN(groups_on(launch, axis) - first[axis], limit);
    }
    if (program->info.reads_argument_memory) {
        ir_arguments *copy = memcpy((char *)arguments->host + offset, launch->arguments, vulkan_argument_bytes(launch));
        memcpy(copy->first, first, sizeof first);
    }
    if (encoder->bound != program->pipeline)
        device->vk.CmdBindPipeline(encoder->commands, vk_PIPELINE_BIND_POINT_COMPUTE, program->pipeline);
    encoder->bound = program->pipeline;
    push_constants(encoder, launch, first, arguments->address + offset);
    device->vk.CmdDispatch(encoder->commands, groups[0], groups[1], groups[2]);
    if (!(encoder->host_sources & vk_PIPELINE_STAGE_COMPUTE_SHADER_BIT) && writes_mapped_memory(device, launch))
        encoder->host_sources |= vk_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
}

// Copies and fills

static void copy_bytes(const vulkan_encoder *encoder, vk_Buffer to, uint64_t offset, uint64_t from, uint64_t size) {
    if (!size) return;
    buffer_position source = vulkan_locate(encoder->device, from);
    for (uint64_t done = 0; done < size; done += LONGEST_TRANSFER) {
        vk_BufferCopy region = {source.offset + done, offset + done, MIN(size - done, LONGEST_TRANSFER)};
        encoder->device->vk.CmdCopyBuffer(encoder->commands, source.buffer, to, 1, &region);
    }
}

// Vulkan fills only whole words, but copies any bytes.
static void fill_bytes(const vulkan_encoder *encoder, vk_Buffer to, uint64_t offset, uint8_t byte, uint64_t size) {
    uint64_t pattern = encoder->device->patterns.address + (uint64_t)byte * WORD;
    uint64_t head = MIN(-offset % WORD, size), body = (size - head) / WORD * WORD;
    copy_bytes(encoder, to, offset, pattern, head);
    for (uint64_t done = 0; done < body; done += LONGEST_TRANSFER)
        encoder->device->vk.CmdFillBuffer(encoder->commands, to, offset + head + done,
                                          MIN(body - done, LONGEST_TRANSFER), byte * 0x01010101u);
    copy_bytes(encoder, to, offset + head + body, pattern, size - head - body);
}

void vulkan_encode_transfer(vulkan_encoder *encoder, const command *work) {
    buffer_position to = vulkan_locate(encoder->device, work->to);
    if (work->kind == COMMAND_FILL) fill_bytes(encoder, to.buffer, to.offset, work->byte, work->size);
    if (work->kind == COMMAND_COPY) copy_bytes(encoder, to.buffer, to.offset, work->from, work->size);
    if (to.host) encoder->host_sources |= vk_PIPELINE_STAGE_TRANSFER_BIT;
}
