// Records a graph's command buffer. Vulkan cannot edit one, so the graph keeps a copy of its commands, and records them
// again at the first launch after a change.
#include "backends/vulkan/graph.h"

#include <string.h>

#include "base/memory.h"

enum { MAX_PARTS = 4096 }; // of one launch, past which its copies of the arguments would take too much memory

typedef struct graph_node {
    command work;
    uint32_t wave;
} graph_node;

typedef struct vulkan_graph {
    kept_commands *kept;
    // When it was recorded. The runtime takes equal addresses for the same memory, but a block that has been freed and
    // allocated again has another VkBuffer. It may also be mapped now, so that a write needs a barrier for the host.
    uint64_t blocks_freed;
    bool has_changed; // since then
    uint32_t count;
    _Alignas(16) graph_node nodes[]; // and then the launches' arguments
} vulkan_graph;

static uint32_t stages_of_wave(const vulkan_graph *graph, uint32_t first) {
    uint32_t stages = 0;
    for (uint32_t i = first; i < graph->count && graph->nodes[i].wave == graph->nodes[first].wave; i++)
        stages |= vulkan_stage_of(&graph->nodes[i].work);
    return stages;
}

static void encode_nodes(const vulkan_graph *graph, vulkan_encoder *encoder, const device_memory *arguments) {
    uint64_t offset = 0;
    for (uint32_t i = 0; i < graph->count; i++) {
        const command *work = &graph->nodes[i].work;
        if (!i || graph->nodes[i].wave != graph->nodes[i - 1].wave)
            vulkan_encode_barrier(encoder, stages_of_wave(graph, i));
        if (work->kind != COMMAND_LAUNCH) {
            vulkan_encode_transfer(encoder, work);
            continue;
        }
        for (uint64_t part = 0, parts = vulkan_count_parts(encoder->device, work); part < parts; part++) {
            vulkan_encode_part(encoder, work, part, arguments, offset);
            offset += vulkan_argument_bytes(work);
        }
    }
}

static vk_Result encode_graph(vulkan_device *device, const vulkan_graph *graph, kept_commands *kept) {
    vk_CommandBufferAllocateInfo info = {vk_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = device->graph_pool, .commandBufferCount = 1};
    vk_CommandBufferBeginInfo begin = {vk_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = vk_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
    vk_Result result = device->vk.AllocateCommandBuffers(device->handle, &info, &kept->handle);
    if (!result) result = device->vk.BeginCommandBuffer(kept->handle, &begin);
    if (result) return result;
    vulkan_encoder encoder = {device, .commands = kept->handle};
    encode_nodes(graph, &encoder, &kept->arguments);
    kept->last_stages = encoder.stages;
    return vulkan_encode_end(&encoder);
}

// The old command buffer goes only after the new one is made, so that the block of their arguments stays.
static plait_status record(vulkan_device *device, vulkan_graph *graph) {
    uint64_t argument_bytes = 0;
    for (const graph_node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->work.kind == COMMAND_LAUNCH)
            argument_bytes += vulkan_count_parts(device, &node->work) * vulkan_argument_bytes(&node->work);
    kept_commands *kept = host_allocate(sizeof *kept);
    if (!kept) return error_host_memory(sizeof *kept);
    kept->references = 1;
    plait_status status =
        argument_bytes ? vulkan_allocate(device, USE_ARGUMENTS, argument_bytes, &kept->arguments) : PLAIT_OK;
    graph->blocks_freed = device->memory.blocks_freed;
    pthread_mutex_lock(&device->graph_lock);
    if (status == PLAIT_OK) status = vulkan_check(device, encode_graph(device, graph, kept), "record a command buffer");
    pthread_mutex_unlock(&device->graph_lock);
    vulkan_kept_commands_release(device, status == PLAIT_OK ? graph->kept : kept);
    if (status == PLAIT_OK) graph->kept = kept;
    graph->has_changed = status != PLAIT_OK;
    return status;
}

plait_status vulkan_graph_create(backend_device *opened, const graph_command *commands, uint32_t count,
                                 backend_graph **out_graph) {
    *out_graph = NULL;
    size_t nodes_end = ir_round_up(sizeof(vulkan_graph) + count * sizeof(graph_node), 16), size = nodes_end;
    for (uint32_t i = 0; i < count; i++) {
        const command *work = commands[i].work;
        if (work->kind == COMMAND_LAUNCH && vulkan_count_parts(opened, work) > MAX_PARTS) return PLAIT_OK;
        size += work->arguments_size;
    }
    vulkan_graph *graph = host_allocate(size);
    if (!graph) return error_host_memory(size);
    graph->count = count;
    char *arguments = (char *)graph + nodes_end;
    for (uint32_t i = 0; i < count; i++) {
        const command *work = commands[i].work;
        graph->nodes[i] = (graph_node){*work, commands[i].wave};
        if (work->kind == COMMAND_LAUNCH)
            graph->nodes[i].work.arguments = memcpy(arguments, work->arguments, work->arguments_size);
        arguments += work->arguments_size;
    }
    plait_status status = record(opened, graph);
    if (status == PLAIT_OK) *out_graph = graph;
    if (status != PLAIT_OK) host_free(graph);
    return status;
}

bool vulkan_graph_update(backend_device *opened, backend_graph *made, uint32_t index, const command *work) {
    vulkan_graph *graph = made;
    if (vulkan_count_parts(opened, work) > MAX_PARTS) return false;
    memcpy((void *)graph->nodes[index].work.arguments, work->arguments, work->arguments_size);
    graph->has_changed = true;
    return true;
}

void vulkan_graph_destroy(backend_device *opened, backend_graph *made) {
    vulkan_kept_commands_release(opened, ((vulkan_graph *)made)->kept);
    host_free(made);
}

// The barrier before the graph is in a batch of the stream's, and so is left out where the stream is idle.
plait_status vulkan_graph_launch(vulkan_stream *stream, backend_graph *made) {
    vulkan_device *device = stream->device;
    vulkan_graph *graph = made;
    bool is_current = !graph->has_changed && graph->blocks_freed == device->memory.blocks_freed;
    plait_status status = is_current ? PLAIT_OK : record(device, graph);
    if (status == PLAIT_OK && !vulkan_stream_is_idle(stream))
        status = vulkan_batch_begin_command(stream, stream->home, stages_of_wave(graph, 0));
    if (status != PLAIT_OK) return status;
    vulkan_batch_flush(stream, graph->kept);
    if (!stream->home->is_exposed) return PLAIT_OK;
    return vulkan_batch_begin_command(stream, stream->home,
                                      vk_PIPELINE_STAGE_ALL_COMMANDS_BIT); // for the caller's work
}
