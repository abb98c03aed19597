// The public calls on buffers: their handles, and the checks of their ranges.
#include "plait/buffer.h"

#include <inttypes.h>

#include "runtime/arguments.h"
#include "runtime/deadline.h"
#include "runtime/transfer.h"

plait_status plait_buffer_create(plait_device *device, const plait_buffer_desc *desc, plait_buffer *out_buffer) {
    REQUIRE(out_buffer);
    *out_buffer = (plait_buffer){0};
    REQUIRE(desc);
    if (RESERVED_IS_SET(desc)) return refuse_reserved("plait_buffer_desc");
    work_queue *queue;
    plait_status status = device_enter(device, &queue);
    if (status != PLAIT_OK) return status;
    block *memory;
    status = block_take(queue, BLOCK_IN_ORDER, desc->size, NO_DEADLINE, &memory);
    if (status == PLAIT_OK && (desc->data || !desc->uninitialized))
        status = transfer_initialize(queue, memory, desc->data);
    if (status == PLAIT_OK) status = handle_add(&queue->device->buffers, memory, &out_buffer->id);
    if (status == PLAIT_OK) queue->device->stats.buffer_bytes += desc->size;
    if (status != PLAIT_OK) block_release(queue, memory);
    return device_leave(queue, status);
}

// Gives a reference to the buffer's block, or NULL with the error.
static plait_status take_range(work_queue *queue, const char *call, plait_buffer buffer, uint64_t offset, uint64_t size,
                               block **out_block) {
    block *memory = handle_find(&queue->device->buffers, buffer.id);
    *out_block = NULL;
    if (!memory) return handle_refuse(&queue->device->buffers, buffer.id, call);
    if (!range_fits(offset, size, memory->size))
        return error_set(PLAIT_ERROR_ARGUMENT,
                         "%s: %" PRIu64 " bytes at offset %" PRIu64 " end past the buffer, which has %" PRIu64
                         ". Fix: keep the range inside the buffer; both numbers are in bytes.",
                         call, size, offset, memory->size);
    memory->references++;
    *out_block = memory;
    return PLAIT_OK;
}

// A public call on one range of one buffer. Where it begins, `memory` is set and end_call() must follow.
typedef struct buffer_call {
    work_queue *queue;
    block *memory;
    plait_status status;
} buffer_call;

static buffer_call begin_call(plait_device *device, const char *name, plait_buffer buffer, uint64_t offset,
                              uint64_t size) {
    buffer_call call = {0};
    call.status = device_enter(device, &call.queue);
    if (call.status != PLAIT_OK) return call;
    call.status = take_range(call.queue, name, buffer, offset, size, &call.memory);
    if (!call.memory) device_leave(call.queue, call.status);
    return call;
}

static plait_status end_call(buffer_call call, plait_status status) {
    block_release(call.queue, call.memory);
    if (status == PLAIT_OK) resources_tidy(call.queue);
    return device_leave(call.queue, status);
}

plait_status plait_buffer_free(plait_device *device, plait_buffer buffer) {
    if (!buffer.id) return PLAIT_OK;
    buffer_call call = begin_call(device, __func__, buffer, 0, 0);
    if (!call.memory) return call.status;
    handle_remove(&call.queue->device->buffers, buffer.id);
    call.queue->device->stats.buffer_bytes -= call.memory->size;
    const backend_queue *driver = call.queue->device->driver;
    if (driver->forget) driver->forget(call.queue->device->driver_handle, call.memory->memory);
    block_release(call.queue, call.memory);
    return end_call(call, PLAIT_OK);
}

plait_status plait_buffer_get_size(plait_device *device, plait_buffer buffer, uint64_t *out_size) {
    REQUIRE(out_size);
    buffer_call call = begin_call(device, __func__, buffer, 0, 0);
    *out_size = call.memory ? call.memory->size : 0;
    return call.memory ? end_call(call, PLAIT_OK) : call.status;
}

plait_status plait_buffer_write(plait_device *device, plait_buffer buffer, uint64_t offset, const void *data,
                                uint64_t size) {
    if (size) REQUIRE(data);
    buffer_call call = begin_call(device, __func__, buffer, offset, size);
    return call.memory ? end_call(call, transfer_write(call.queue, call.memory, offset, data, size)) : call.status;
}

plait_status plait_buffer_read(plait_device *device, plait_buffer buffer, uint64_t offset, void *out_data,
                               uint64_t size) {
    if (size) REQUIRE(out_data);
    buffer_call call = begin_call(device, __func__, buffer, offset, size);
    if (!call.memory) return call.status;
    plait_status status = transfer_read(call.queue, call.memory, offset, out_data, size);
    return end_call(call, status == PLAIT_OK ? queue_wait(call.queue, NO_DEADLINE) : status);
}

plait_status plait_buffer_read_queued(plait_device *device, plait_buffer buffer, uint64_t offset, void *out_data,
                                      uint64_t size) {
    if (size) REQUIRE(out_data);
    buffer_call call = begin_call(device, __func__, buffer, offset, size);
    return call.memory ? end_call(call, transfer_read(call.queue, call.memory, offset, out_data, size)) : call.status;
}

plait_status plait_buffer_fill(plait_device *device, plait_buffer buffer, uint64_t offset, uint8_t byte,
                               uint64_t size) {
    buffer_call call = begin_call(device, __func__, buffer, offset, size);
    return call.memory ? end_call(call, transfer_fill(call.queue, call.memory, offset, byte, size)) : call.status;
}

plait_status plait_buffer_copy(plait_device *device, plait_buffer to, uint64_t to_offset, plait_buffer from,
                               uint64_t from_offset, uint64_t size) {
    buffer_call call = begin_call(device, "plait_buffer_copy's `to`", to, to_offset, size);
    if (!call.memory) return call.status;
    block *source;
    plait_status status = take_range(call.queue, "plait_buffer_copy's `from`", from, from_offset, size, &source);
    if (source) status = transfer_copy(call.queue, call.memory, to_offset, source, from_offset, size);
    block_release(call.queue, source);
    return end_call(call, status);
}
