// Moving bytes between the host and blocks, in the queue's order.
#include "runtime/transfer.h"

#include <string.h>

#include "runtime/arguments.h"
#include "runtime/deadline.h"

enum { STAGING_SIZE = 256 << 10, STAGING_ALIGNMENT = 64, LARGEST_DETOUR = 64 << 20 };

// A read on its way to the caller. It lives in staging memory, which is not used again until it has been delivered.
typedef struct readback {
    struct readback *next;
    uint64_t serial, size;
    void *to;
    _Alignas(STAGING_ALIGNMENT) unsigned char bytes[];
} readback;

void readbacks_deliver(work_queue *queue) {
    readback *read = queue->first_readback;
    for (; read && read->serial <= queue->completed; read = read->next) memcpy(read->to, read->bytes, read->size);
    queue->first_readback = read;
}

void readbacks_drop(work_queue *queue) {
    queue->first_readback = NULL;
}

// Mapped bytes for the command that is submitted next, before the lock is let go of.
static plait_status stage(work_queue *queue, uint64_t size, void **out_bytes) {
    size = ir_round_up(size, STAGING_ALIGNMENT);
    if (queue->completed == queue->submitted) queue->staging_used = 0;
    if (!queue->staging || size > queue->staging->size - queue->staging_used) {
        block *fresh;
        plait_status status =
            block_take(queue, BLOCK_MAPPED, size > STAGING_SIZE ? size : STAGING_SIZE, NO_DEADLINE, &fresh);
        if (status != PLAIT_OK) return status;
        block_release(queue, queue->staging);
        queue->staging = fresh;
        queue->staging_used = 0;
    }
    *out_bytes = (char *)queue->staging->memory.host + queue->staging_used;
    queue->staging_used += size;
    queue->submitted += size / STAGED_BYTES_PER_SERIAL;
    return PLAIT_OK;
}

// Runs a transfer to its end on a lane, where it keeps no other thread waiting.
static plait_status transfer_aside(work_queue *queue, const command *work) {
    lane side;
    plait_status status = lane_take(queue, &side);
    device_unlock(queue->device);
    if (status == PLAIT_OK) status = lane_submit(queue->device, &side, work);
    if (status == PLAIT_OK) status = lane_wait(queue->device, &side, NO_DEADLINE);
    device_lock(queue->device);
    lane_release(queue, &side);
    return queue_note_status(queue, status);
}

static plait_status transfer_large(work_queue *queue, const command *work) {
    if (queue->device->host) {
        plait_status status = queue_submit(queue, work);
        return status == PLAIT_OK ? queue_drain(queue, NO_DEADLINE) : status;
    }
    if (!queue_is_idle(queue)) queue_drain(queue, NO_DEADLINE);
    return queue->failure == PLAIT_ERROR_DEVICE_LOST ? queue_report(queue) : transfer_aside(queue, work);
}

static command upload(const block *to, uint64_t offset, const void *data, uint64_t size) {
    return (command){.kind = COMMAND_UPLOAD, .to = block_address(to, offset), .size = size, .host = (void *)data};
}

plait_status transfer_write(work_queue *queue, block *to, uint64_t offset, const void *data, uint64_t size) {
    plait_status status = queue_make_room(queue, NO_DEADLINE);
    if (status != PLAIT_OK || !size) return status;
    queue->device->stats.bytes_uploaded += size;
    command work = upload(to, offset, data, size);
    if (size > SMALL_TRANSFER) return transfer_large(queue, &work);
    if (!queue->device->host || !queue_is_idle(queue)) {
        status = stage(queue, size, &work.host);
        if (status != PLAIT_OK) return status;
        memcpy(work.host, data, size);
    }
    return queue_submit(queue, &work);
}

plait_status transfer_initialize(work_queue *queue, block *fresh, const void *data) {
    device_state *device = queue->device;
    if (!data) return fresh->is_zero ? PLAIT_OK : transfer_fill(queue, fresh, 0, 0, fresh->size);
    if (fresh->base.busy_until > queue->completed || (fresh->size <= SMALL_TRANSFER && !device->host))
        return transfer_write(queue, fresh, 0, data, fresh->size);
    device->stats.bytes_uploaded += fresh->size;
    command work = upload(fresh, 0, data, fresh->size);
    if (!device->host) return transfer_aside(queue, &work);
    device_unlock(device);
    memcpy(fresh->memory.host, data, fresh->size);
    device_lock(device);
    return PLAIT_OK;
}

plait_status transfer_read(work_queue *queue, block *from, uint64_t offset, void *out_data, uint64_t size) {
    plait_status status = queue_make_room(queue, NO_DEADLINE);
    if (status != PLAIT_OK || !size) return status;
    queue->device->stats.bytes_downloaded += size;
    command work = {.kind = COMMAND_DOWNLOAD, .from = block_address(from, offset), .size = size, .host = out_data};
    if (queue->device->host) return queue_submit(queue, &work);
    if (size > SMALL_TRANSFER) return transfer_large(queue, &work);

    status = stage(queue, sizeof(readback) + size, &work.host);
    if (status != PLAIT_OK) return status;
    readback *read = work.host;
    work.host = read->bytes;
    status = queue_submit(queue, &work);
    if (status != PLAIT_OK) return status;
    *read = (readback){.serial = queue->submitted, .size = size, .to = out_data};
    *(queue->first_readback ? &queue->last_readback->next : &queue->first_readback) = read;
    queue->last_readback = read;
    return PLAIT_OK;
}

static plait_status submit_if_any(work_queue *queue, const command *work) {
    plait_status status = queue_make_room(queue, NO_DEADLINE);
    return status == PLAIT_OK && work->size ? queue_submit(queue, work) : status;
}

plait_status transfer_fill(work_queue *queue, block *to, uint64_t offset, uint8_t byte, uint64_t size) {
    return submit_if_any(queue,
                         &(command){.kind = COMMAND_FILL, .to = block_address(to, offset), .byte = byte, .size = size});
}

static plait_status copy_apart(work_queue *queue, block *to, uint64_t to_offset, block *from, uint64_t from_offset,
                               uint64_t size) {
    return submit_if_any(queue, &(command){.kind = COMMAND_COPY,
                                           .to = block_address(to, to_offset),
                                           .from = block_address(from, from_offset),
                                           .size = size});
}

// Ranges that overlap take a detour through another block, piece by piece from the end that is overwritten first.
plait_status transfer_copy(work_queue *queue, block *to, uint64_t to_offset, block *from, uint64_t from_offset,
                           uint64_t size) {
    if (to == from && to_offset == from_offset) size = 0;
    if (to != from || !ranges_overlap(to_offset, size, from_offset, size))
        return copy_apart(queue, to, to_offset, from, from_offset, size);
    block *detour;
    plait_status status =
        block_take(queue, BLOCK_IN_ORDER, size < LARGEST_DETOUR ? size : LARGEST_DETOUR, NO_DEADLINE, &detour);
    for (uint64_t done = 0; status == PLAIT_OK && done < size; done += detour->size) {
        uint64_t piece = size - done < detour->size ? size - done : detour->size;
        uint64_t start = to_offset < from_offset ? done : size - done - piece;
        status = copy_apart(queue, detour, 0, from, from_offset + start, piece);
        if (status == PLAIT_OK) status = copy_apart(queue, to, to_offset + start, detour, 0, piece);
    }
    block_release(queue, detour);
    return status;
}
