// Queuing a kernel.
#include "runtime/arguments.h"
#include "runtime/deadline.h"
#include "runtime/launch.h"
#include "runtime/transfer.h"

static plait_status submit_launch(work_queue *queue, const launch *work) {
    command start = launch_command(work);
    plait_status status = queue_submit(queue, &start);
    if (status != PLAIT_OK) return error_set(status, "%s: %s", start.label, plait_last_error());
    queue_suspect(queue, &work->kernel->label);
    queue->device->stats.launches++;
    return PLAIT_OK;
}

// The lock is held from the first snapshot to the launch, so that no other thread's work comes between them.
static plait_status stage_and_submit(work_queue *queue, launch *work) {
    plait_status status = PLAIT_OK;
    for (uint32_t i = 0; status == PLAIT_OK && i < work->slot_count; i++) {
        bound_slot *slot = &work->slots[i];
        if (slot->source != SLOT_HOST && slot->source != SLOT_SNAPSHOT) continue;
        status = launch_take_temporary(queue, work, i, BLOCK_IN_ORDER, NO_DEADLINE);
        if (status == PLAIT_OK && slot->source == SLOT_HOST)
            status = transfer_initialize(queue, slot->temporary, slot->given->input);
    }
    if (status == PLAIT_OK) status = queue_make_room(queue, NO_DEADLINE);
    for (uint32_t i = 0; status == PLAIT_OK && i < work->slot_count; i++) {
        if (work->slots[i].source != SLOT_SNAPSHOT) continue;
        command copy = snapshot_command(&work->slots[i]);
        status = queue_submit(queue, &copy);
    }
    return status == PLAIT_OK ? submit_launch(queue, work) : status;
}

// A held kernel whose arguments are ready goes out under the one lock, so it needs no references.
static plait_status dispatch(work_queue *queue, const plait_dispatch_desc *desc) {
    plait_status status = queue_make_room(queue, NO_DEADLINE);
    if (status != PLAIT_OK) return status;
    launch work;
    const held_kernel *kernel = desc->source ? NULL : handle_find(&queue->device->kernels, desc->kernel.id);
    if (kernel) {
        status = launch_bind(queue->device, kernel, desc, false, &work);
        if (status != PLAIT_OK || work.is_empty) return status;
        if (work.is_ready) return submit_launch(queue, &work);
    }
    status = launch_acquire(queue, desc, false, &work);
    if (status != PLAIT_OK) return status;
    if (!work.is_empty) status = stage_and_submit(queue, &work);
    launch_release(queue, &work);
    return status;
}

plait_status plait_dispatch(plait_device *device, const plait_dispatch_desc *desc) {
    REQUIRE(desc);
    if (desc->timeout_ns)
        return error_set(PLAIT_ERROR_ARGUMENT,
                         "plait_dispatch() does not wait, so it takes no `timeout_ns`. Fix: give it to plait_wait().");
    work_queue *queue;
    plait_status status = device_enter(device, &queue);
    return status == PLAIT_OK ? device_leave(queue, dispatch(queue, desc)) : status;
}
