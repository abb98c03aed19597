// Moves bytes between the host and the device, by the quickest way that keeps the stream's order.
#include "backends/vulkan/transfer.h"

#include <string.h>
#include <sys/param.h>

#include "os/deadline.h"

enum {
    CHUNK_BYTES = 1 << 20,
    LONG_TRANSFER = 1 << 20, // which is worth the semaphores that hand it to another queue and back
};

// Uploads and downloads have a transfer queue each where there are two, so that they overlap each other too.
static hardware_queue *queue_for(const vulkan_stream *stream, bool is_download, uint64_t size) {
    uint32_t count = stream->device->adapter->families[FAMILY_TRANSFER].queue_count;
    if (!count || size < LONG_TRANSFER || stream->home->is_exposed) return stream->home;
    return &stream->device->transfer_queues[is_download ? count - 1 : 0];
}

static plait_status add_on(vulkan_stream *stream, hardware_queue *queue, const command *work) {
    plait_status status = vulkan_batch_begin_command(stream, queue, vk_PIPELINE_STAGE_TRANSFER_BIT);
    if (status == PLAIT_OK) vulkan_encode_transfer(&stream->open.encoder, work);
    if (queue != stream->home) vulkan_batch_flush(stream, NULL);
    return status;
}

// A copy to or from a pinned buffer crosses the bus as a transfer does. Within the device's own memory, its
// multiprocessors are quicker than its DMA engines.
plait_status vulkan_copy_or_fill(vulkan_stream *stream, const command *work) {
    if (work->kind == COMMAND_FILL || work->size < LONG_TRANSFER) return add_on(stream, stream->home, work);
    bool to_host = vulkan_locate(stream->device, work->to).host,
         from_host = vulkan_locate(stream->device, work->from).host;
    return add_on(stream, to_host == from_host ? stream->home : queue_for(stream, to_host, work->size), work);
}

// Queues a part of the transfer, whose host side is at `mapped`, and gives the number of its batch.
static plait_status queue_copy(vulkan_stream *stream, const command *work, uint64_t offset, uint64_t size,
                               uint64_t mapped, uint64_t *out_batch) {
    bool is_upload = work->kind == COMMAND_UPLOAD;
    command copy = {.kind = COMMAND_COPY,
                    .to = is_upload ? work->to + offset : mapped,
                    .from = is_upload ? mapped : work->from + offset,
                    .size = size};
    pthread_mutex_lock(&stream->lock);
    plait_status status = add_on(stream, queue_for(stream, !is_upload, work->size), &copy);
    if (size < work->size) vulkan_batch_flush(stream, NULL);
    *out_batch = vulkan_batch_last(stream);
    pthread_mutex_unlock(&stream->lock);
    return status;
}

// Staging

static plait_status take_chunk(vulkan_stream *stream, int chunk) {
    if (!stream->staging[chunk].host)
        return vulkan_allocate(stream->device, USE_STAGING, CHUNK_BYTES, &stream->staging[chunk]);
    return vulkan_point_wait((stream_point){stream, stream->staging_busy_until[chunk]}, NO_DEADLINE);
}

// The host fills one chunk while the device empties the other.
static plait_status upload_staged(vulkan_stream *stream, const command *work) {
    plait_status status = PLAIT_OK;
    int chunk = stream->staging_busy_until[1] < stream->staging_busy_until[0];
    for (uint64_t offset = 0; status == PLAIT_OK && offset < work->size; offset += CHUNK_BYTES, chunk = !chunk) {
        uint64_t size = MIN(work->size - offset, CHUNK_BYTES);
        status = take_chunk(stream, chunk);
        if (status != PLAIT_OK) break;
        memcpy(stream->staging[chunk].host, (const char *)work->host + offset, size);
        status = vulkan_flush_staging(stream->device, stream->staging[chunk], size);
        if (status == PLAIT_OK)
            status = queue_copy(stream, work, offset, size, stream->staging[chunk].address,
                                &stream->staging_busy_until[chunk]);
    }
    return status;
}

static plait_status start_fetch(vulkan_stream *stream, const command *work, uint64_t offset) {
    int chunk = (int)(offset / CHUNK_BYTES % STAGING_CHUNKS);
    plait_status status = stream->staging[chunk].host ? PLAIT_OK : take_chunk(stream, chunk);
    if (status != PLAIT_OK) return status;
    return queue_copy(stream, work, offset, MIN(work->size - offset, CHUNK_BYTES), stream->staging[chunk].address,
                      &stream->staging_busy_until[chunk]);
}

// The device fills one chunk while the host empties the other.
static plait_status download_staged(vulkan_stream *stream, const command *work) {
    plait_status status = start_fetch(stream, work, 0);
    for (uint64_t offset = 0; status == PLAIT_OK && offset < work->size; offset += CHUNK_BYTES) {
        int chunk = (int)(offset / CHUNK_BYTES % STAGING_CHUNKS);
        uint64_t size = MIN(work->size - offset, CHUNK_BYTES);
        if (offset + size < work->size) status = start_fetch(stream, work, offset + size);
        if (status == PLAIT_OK) status = take_chunk(stream, chunk);
        if (status == PLAIT_OK) status = vulkan_invalidate_staging(stream->device, stream->staging[chunk], size);
        if (status == PLAIT_OK) memcpy((char *)work->host + offset, stream->staging[chunk].host, size);
    }
    return status;
}

// Unified memory

static bool is_idle(vulkan_stream *stream) {
    pthread_mutex_lock(&stream->lock);
    bool idle = vulkan_stream_is_idle(stream);
    pthread_mutex_unlock(&stream->lock);
    return idle;
}

// A long transfer of mapped memory must not hold up its caller, so the host leaves it to the device.
plait_status vulkan_transfer(vulkan_stream *stream, const command *work) {
    vulkan_device *device = stream->device;
    bool is_upload = work->kind == COMMAND_UPLOAD;
    void *bytes = vulkan_memory_is_unified(&device->memory)
                      ? vulkan_locate(device, is_upload ? work->to : work->from).host
                      : NULL;
    if (bytes && (!work->mapped || work->size < LONG_TRANSFER)) {
        plait_status status = is_upload || work->mapped ? PLAIT_OK : vulkan_stream_finish(stream);
        if (status != PLAIT_OK) return status;
        if (is_idle(stream))
            return memcpy(is_upload ? bytes : work->host, is_upload ? work->host : bytes, work->size), PLAIT_OK;
    }
    if (work->mapped)
        return queue_copy(stream, work, 0, work->size, vulkan_address_of_mapped(device, work->host), &(uint64_t){0});
    return is_upload ? upload_staged(stream, work) : download_staged(stream, work);
}
