// plait_buffer_create(): a buffer's size, its kind of memory, and its initial contents.
#include <inttypes.h>

#include "base/arguments.h"
#include "base/memory.h"
#include "os/deadline.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/entry.h"
#include "runtime/recording/recording.h"

#define REFUSE(...) error_set(PLAIT_ERROR_ARGUMENT, "plait_buffer_create: " __VA_ARGS__)

static plait_status check_memory(const plait_buffer_desc *desc) {
    if (RESERVED_IS_SET(desc)) return refuse_reserved("plait_buffer_desc");
    if ((unsigned)desc->memory > PLAIT_MEMORY_PINNED)
        return REFUSE("there is no memory of kind %d. Fix: give a PLAIT_MEMORY_ value.", (int)desc->memory);
    if (desc->external && (desc->data || desc->memory != PLAIT_MEMORY_DEVICE))
        return REFUSE("`external` memory is used as it is. Fix: leave `data` and `memory` out.");
    if (desc->temporary && (desc->data || desc->external || desc->memory != PLAIT_MEMORY_DEVICE))
        return REFUSE(
            "a temporary has no memory. Fix: leave `data`, `external` and `memory` out; a write can be recorded.");
    if (desc->on_release && !desc->external)
        return REFUSE("`on_release` is for `external` memory, which is NULL. Fix: give both or neither.");
    return PLAIT_OK;
}

// On overflow it gives UINT64_MAX, which is past any limit.
static uint64_t bytes_of_shape(const plait_mapping *layout) {
    uint64_t size = ir_scalars[layout->type].size;
    for (uint32_t i = 0; i < layout->rank; i++)
        if (__builtin_mul_overflow(size, layout->shape[i], &size)) size = UINT64_MAX;
    return size;
}

// Fills in all of a mapping but its pointer.
static plait_status find_layout(const plait_buffer_desc *desc, plait_mapping *out_layout) {
    if ((unsigned)desc->type >= IR_SCALAR_COUNT || desc->type == PLAIT_BOOL)
        return REFUSE("a buffer cannot hold type %d. Fix: give a plait_scalar other than PLAIT_BOOL.", (int)desc->type);
    if (desc->rank > PLAIT_MAX_RANK)
        return error_set(PLAIT_ERROR_LIMIT,
                         "plait_buffer_create: a rank of %" PRIu32
                         " is past PLAIT_MAX_RANK, which is %d. Fix: merge some axes.",
                         desc->rank, PLAIT_MAX_RANK);
    if (desc->rank && !desc->shape) return refuse_null("plait_buffer_create", "shape");
    *out_layout = (plait_mapping){.type = desc->type ? desc->type : PLAIT_U8, .rank = desc->rank ? desc->rank : 1};
    for (uint32_t i = 0; i < out_layout->rank; i++)
        out_layout->shape[i] = desc->rank ? desc->shape[i] : desc->size / ir_scalars[out_layout->type].size;
    out_layout->size = bytes_of_shape(out_layout);
    if (!desc->size || desc->size == out_layout->size) return PLAIT_OK;
    return REFUSE("`size` is %" PRIu64 " bytes, and its shape of %s values has %" PRIu64
                  ". Fix: make them agree, or with a shape leave `size` out.",
                  desc->size, plait_scalar_name(out_layout->type), out_layout->size);
}

static plait_status add_view(work_queue *queue, allocation *memory, const plait_mapping *layout, bool is_host_memory) {
    host_view *view = memory->view = host_allocate(sizeof *view);
    if (!view) return error_host_memory(sizeof *view);
    plait_status status =
        is_host_memory ? PLAIT_OK : allocation_take(queue, ALLOCATION_MAPPED, memory->size, NO_DEADLINE, &view->mirror);
    if (status != PLAIT_OK) return status;
    view->mapping = *layout;
    view->mapping.data = (is_host_memory ? memory : view->mirror)->memory.host;
    return PLAIT_OK;
}

static plait_status take_memory(work_queue *queue, const plait_buffer_desc *desc, const plait_mapping *layout,
                                allocation **out_allocation) {
    const device_state *device = queue->device;
    *out_allocation = NULL;
    if (desc->temporary) {
        plait_status status = allocation_check_size(device, layout->size);
        return status == PLAIT_OK ? allocation_make_temporary(layout->size, !desc->uninitialized, out_allocation)
                                  : status;
    }
    if (desc->external && !device->queue_ops->adopt_memory)
        return device_refuse(device, "cannot work in memory of the caller's. Fix: give it as `data`, which is copied.");
    if (desc->external) return allocation_adopt(queue, desc->external, layout->size, out_allocation);
    bool is_pinned = desc->memory == PLAIT_MEMORY_PINNED
                         ? device->queue_ops->kernels_reach_mapped && !device->host
                         : desc->memory == PLAIT_MEMORY_HOST_VISIBLE && device->queue_ops->maps_host_visible;
    plait_status status = allocation_take(queue, is_pinned ? ALLOCATION_MAPPED : ALLOCATION_IN_ORDER, layout->size,
                                          NO_DEADLINE, out_allocation);
    if (status == PLAIT_OK && desc->memory != PLAIT_MEMORY_DEVICE)
        status = add_view(queue, *out_allocation, layout, is_pinned || device->host);
    if (status == PLAIT_OK && (desc->data || !desc->uninitialized))
        status = transfer_initialize(queue, *out_allocation, desc->data);
    return status;
}

static initial_contents initial_contents_of(const plait_buffer_desc *desc) {
    return desc->data ? STARTS_AS_GIVEN : desc->uninitialized ? STARTS_AS_ANYTHING : STARTS_AS_ZEROS;
}

static plait_status create(work_queue *queue, const plait_buffer_desc *desc, const plait_mapping *layout,
                           plait_buffer *out_buffer) {
    uint64_t submitted = queue->submitted;
    allocation *memory;
    plait_status status = take_memory(queue, desc, layout, &memory);
    if (status == PLAIT_OK) status = handle_add(&queue->device->buffers, memory, &out_buffer->id);
    if (status != PLAIT_OK) {
        allocation_release(queue, memory);
        return status;
    }
    INVARIANT(memory);
    recording *list = recording_of_thread(queue->device);
    if (list && !desc->external && !desc->temporary) recording_note_creation(list, memory, initial_contents_of(desc));
    memory->creator = queue;
    memory->created_at = queue->submitted != submitted ? queue->submitted : memory->base.busy_until[queue->index];
    memory->on_release = desc->on_release;
    memory->user = desc->user;
    queue->device->stats.buffer_bytes += memory->size;
    return PLAIT_OK;
}

plait_status plait_buffer_create(plait_device *device, const plait_buffer_desc *desc, plait_buffer *out_buffer) {
    REQUIRE(out_buffer);
    *out_buffer = (plait_buffer){0};
    REQUIRE(desc);
    plait_mapping layout = {0};
    work_queue *queue;
    plait_status status = check_memory(desc);
    if (status == PLAIT_OK) status = find_layout(desc, &layout);
    if (status != PLAIT_OK) return status;
    status = device_enter(device, &queue);
    return status == PLAIT_OK ? device_leave(queue, create(queue, desc, &layout, out_buffer)) : status;
}
