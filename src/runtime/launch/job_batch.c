// Packing, queuing and collecting the jobs of a batch.
#include "runtime/launch/job_batch.h"

#include <string.h>

#include "base/memory.h"
#include "runtime/buffer/sharing.h"
#include "runtime/launch/run.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/wait.h"

enum { LARGEST_PACKED_BINDING = 256 << 10, LARGEST_PACKED_BUFFER = 16 << 20, PACK_ALIGNMENT = 64 };

// NOLINTBEGIN(bugprone-macro-parentheses): the first arguments are declarators
#define EACH_LIVE_JOB(job, job_batch)                                                                                  \
    for (batch_job *job = (job_batch)->jobs; (job) < (job_batch)->jobs + (job_batch)->job_count; (job)++)              \
        if ((job)->work)
#define EACH_SLOT(slot, work)                                                                                          \
    for (bound_slot *slot = (work)->slots; (slot) < (work)->slots + (work)->slot_count; (slot)++)
// NOLINTEND(bugprone-macro-parentheses)

// Life

plait_status job_batch_create(work_queue *queue, size_t job_count, job_batch **out_jobs) {
    size_t size = job_count < SIZE_MAX / 2 / sizeof(batch_job) ? sizeof(job_batch) + job_count * sizeof(batch_job) : 0;
    job_batch *made = *out_jobs = size ? host_allocate(size) : NULL;
    if (!made) return error_host_memory(size ? size : SIZE_MAX);
    *made = (job_batch){.queue = queue, .references = 1, .job_count = job_count};
    fence_watch(queue, &made->end);
    return PLAIT_OK;
}

static void release_job(job_batch *jobs, batch_job *job) {
    if (job->work) launch_release(jobs->queue, job->work);
    host_free(job->work);
    job->work = NULL;
}

static void release_contents(job_batch *jobs, void (*release_allocation)(work_queue *, allocation *)) {
    if (!jobs->end.link) return;
    fence_unwatch(&jobs->end);
    for (size_t i = jobs->job_count; i-- > 0;) release_job(jobs, &jobs->jobs[i]);
    allocation *packed[] = {jobs->returning.resident, jobs->returning.staging, jobs->sent.resident, jobs->sent.staging};
    for (size_t i = 0; i < COUNT_OF(packed); i++) release_allocation(jobs->queue, packed[i]);
}

void job_batch_release(job_batch *jobs) {
    if (!jobs || --jobs->references) return;
    release_contents(jobs, allocation_release);
    event_release(jobs->queue->device, jobs->end.event);
    host_free(jobs->failure_text);
    host_free(jobs);
}

// Failures

static void fail_job_on_error(job_batch *jobs, batch_job *job, plait_status status) {
    if (status == PLAIT_OK) return;
    job->status = status;
    release_job(jobs, job);
    if (jobs->on_failure) jobs->on_failure(jobs, (size_t)(job - jobs->jobs));
}

// Starting

static plait_status acquire_job(work_queue *queue, const plait_dispatch_desc *desc, batch_job *job) {
    if (desc->timeout_ns)
        return error_set(PLAIT_ERROR_ARGUMENT, "a job of a batch or a ticket takes no `timeout_ns` of its own. Fix: "
                                               "give it to the batch, or to plait_ticket_wait().");
    launch_space space;
    plait_status status = run_acquire(queue, desc, &space);
    return status == PLAIT_OK ? launch_keep(queue, &space.work, &job->work) : status;
}

static uint64_t append_packed(packed_buffer *within, uint64_t size) {
    uint64_t offset = within->size;
    within->size += ir_round_up(size ? size : 1, PACK_ALIGNMENT);
    return offset;
}

// A large output is fetched when it is collected, unless that would wait for later work.
static plait_status send_unpacked(work_queue *queue, launch *work, uint32_t index, uint64_t deadline) {
    bound_slot *slot = &work->slots[index];
    plait_status status = launch_take_temporary(queue, work, index, ALLOCATION_IDLE, deadline);
    const backend_queue *ops = queue->device->queue_ops;
    if (status == PLAIT_OK && slot->given->output && ops->has_one_stream &&
        ops->has_one_stream(queue->device->queue_device))
        status = allocation_take(queue, ALLOCATION_MAPPED, returned_range(slot->given).size, deadline, &slot->staging);
    return status == PLAIT_OK ? transfer_initialize(queue, slot->temporary, slot->given->input) : status;
}

// Gives each host slot an offset in a packed buffer, or else uploads it to an allocation of its own.
static plait_status assign_memory(job_batch *jobs, batch_job *job, uint64_t deadline) {
    launch *work = job->work;
    plait_status status = PLAIT_OK;
    for (uint32_t i = 0; status == PLAIT_OK && i < work->slot_count; i++) {
        bound_slot *slot = &work->slots[i];
        if (slot->source != SLOT_HOST) continue;
        packed_buffer *within =
            slot->given->output || work->program->layouts[i].written ? &jobs->returning : &jobs->sent;
        if (slot->size <= LARGEST_PACKED_BINDING && within->size + slot->size <= LARGEST_PACKED_BUFFER) {
            slot->packed = within;
            slot->offset = append_packed(within, slot->size);
            within->has_input |= slot->given->input != NULL;
            if (slot->given->input) jobs->queue->device->stats.bytes_uploaded += slot->size;
        } else {
            status = send_unpacked(jobs->queue, work, i, deadline);
        }
    }
    if (work->grid) job->grid_at = append_packed(&jobs->returning, GRID_BYTES);
    return status;
}

static plait_status allocate_packed(work_queue *queue, packed_buffer *wanted, uint64_t deadline) {
    if (!wanted->size) return PLAIT_OK;
    plait_status status = allocation_take(queue, ALLOCATION_MAPPED, wanted->size, deadline, &wanted->staging);
    if (status != PLAIT_OK || queue->device->host) return status;
    return allocation_take(queue, ALLOCATION_IN_ORDER, wanted->size, deadline, &wanted->resident);
}

static uint64_t address_in(const packed_buffer *within, uint64_t offset) {
    return allocation_address(within->resident ? within->resident : within->staging, offset);
}

static void *host_bytes_in(const packed_buffer *within, uint64_t offset) {
    return (char *)within->staging->memory.host + offset;
}

// No output is written before the last input has been read.
static void fill_packed(job_batch *jobs, const plait_dispatch_desc *descs) {
    EACH_LIVE_JOB(job, jobs) {
        EACH_SLOT(slot, job->work) {
            if (!slot->packed) continue;
            job->work->arguments->slots[slot - job->work->slots].address = address_in(slot->packed, slot->offset);
            if (slot->packed->has_input || !slot->packed->resident)
                slot_copy_in(slot, host_bytes_in(slot->packed, slot->offset));
        }
    }
    EACH_LIVE_JOB(job, jobs) return_unused_outputs(job->work, &descs[job - jobs->jobs]);
}

// Whether a download will follow the launches. If so it ends the submission, and the commands before it need not.
static bool downloads_packed(const job_batch *jobs) {
    return jobs->returning.resident != NULL;
}

static plait_status upload_packed(const job_batch *jobs, const packed_buffer *full, uint64_t deadline) {
    if (!full->resident) return PLAIT_OK;
    command work = {.kind = full->has_input ? COMMAND_UPLOAD : COMMAND_FILL,
                    .to = address_in(full, 0),
                    .size = full->size,
                    .host = host_bytes_in(full, 0),
                    .mapped = true,
                    .continues = downloads_packed(jobs)};
    plait_status status = queue_make_room(jobs->queue, deadline);
    return status == PLAIT_OK ? queue_submit(jobs->queue, &work) : status;
}

static plait_status send_packed(job_batch *jobs, const plait_dispatch_desc *descs, uint64_t deadline) {
    work_queue *queue = jobs->queue;
    plait_status status = allocate_packed(queue, &jobs->sent, deadline);
    if (status == PLAIT_OK) status = allocate_packed(queue, &jobs->returning, deadline);
    if (status != PLAIT_OK) return status;
    device_unlock(queue->device);
    fill_packed(jobs, descs);
    device_lock(queue->device);
    status = upload_packed(jobs, &jobs->sent, deadline);
    return status == PLAIT_OK ? upload_packed(jobs, &jobs->returning, deadline) : status;
}

// Asking `gives_up` ends the call as far as hooks can tell, so a later job must order its shared buffers afresh.
static plait_status wait_for_room(work_queue *queue, launch *work, wait_limit *limit) {
    plait_status status = queue_make_spare_room(queue, limit);
    EACH_SLOT(slot, work) {
        if (status == PLAIT_OK && slot->buffer && slot->buffer->shares) status = sharing_enter(queue);
    }
    if (status == PLAIT_OK && work->grid && work->grid->shares) status = sharing_enter(queue);
    return status;
}

static plait_status enqueue_job(const job_batch *jobs, const batch_job *job, wait_limit *limit) {
    uint64_t grid_copy = job->work->grid ? address_in(&jobs->returning, job->grid_at) : 0;
    job->work->continues = downloads_packed(jobs);
    plait_status status = limit->gives_up ? wait_for_room(jobs->queue, job->work, limit) : PLAIT_OK;
    if (status == PLAIT_OK && !job->work->is_empty)
        status = launch_enqueue(jobs->queue, job->work, grid_copy, limit->deadline);
    EACH_SLOT(slot, job->work) {
        if (status != PLAIT_OK || !slot->staging) continue;
        plait_range range = returned_range(slot->given);
        status =
            transfer_mapped(jobs->queue, COMMAND_DOWNLOAD, slot->temporary, range.offset, slot->staging, range.size);
    }
    return status;
}

plait_status job_batch_start(job_batch *jobs, const plait_dispatch_desc *descs, wait_limit *limit) {
    work_queue *queue = jobs->queue;
    plait_status status = queue_report(queue);
    if (status != PLAIT_OK) return status;
    for (size_t i = 0; i < jobs->job_count; i++) {
        status = acquire_job(queue, &descs[i], &jobs->jobs[i]);
        if (jobs->jobs[i].work) status = assign_memory(jobs, &jobs->jobs[i], limit->deadline);
        if (status == PLAIT_ERROR_TIMEOUT) return status;
        fail_job_on_error(jobs, &jobs->jobs[i], status);
    }
    status = send_packed(jobs, descs, limit->deadline);
    if (status != PLAIT_OK) return status;
    EACH_LIVE_JOB(job, jobs) {
        status = enqueue_job(jobs, job, limit);
        if (status == PLAIT_ERROR_TIMEOUT) return status;
        fail_job_on_error(jobs, job, status);
    }
    const packed_buffer *back = &jobs->returning;
    status = back->resident ? queue_make_room(queue, limit->deadline) : PLAIT_OK;
    if (status == PLAIT_OK && back->resident)
        status = transfer_mapped(queue, COMMAND_DOWNLOAD, back->resident, 0, back->staging, back->size);
    return status == PLAIT_OK ? fence_set(queue, false, limit->deadline, &jobs->end) : status;
}

// Ending

plait_status job_batch_wait(job_batch *jobs, wait_limit *limit) {
    jobs->queue->device->stats.waits++;
    return fence_wait(&jobs->end, limit);
}

static plait_status check_grid_of(const job_batch *jobs, const batch_job *job) {
    if (!job->work->grid) return PLAIT_OK;
    return check_grid(job->work->kernel->label.text, host_bytes_in(&jobs->returning, job->grid_at),
                      job->work->program->info.workgroup_size);
}

static plait_status fetch_unpacked(work_queue *queue, launch *work) {
    plait_status status = PLAIT_OK;
    EACH_SLOT(slot, work) {
        plait_range range = returned_range(slot->given);
        if (!slot->given->output || status != PLAIT_OK) continue;
        queue->device->stats.bytes_downloaded += range.size;
        if (!slot->packed && !slot->staging)
            status = transfer_read_idle(queue, slot->temporary, range.offset, slot->given->output, range.size);
    }
    launch_note_ended(work);
    return status;
}

plait_status job_batch_collect(job_batch *jobs) {
    work_queue *queue = jobs->queue;
    if (jobs->end.failure != PLAIT_OK) {
        release_contents(jobs, allocation_release);
        return fence_report(&jobs->end);
    }
    EACH_LIVE_JOB(job, jobs) {
        plait_status status = check_grid_of(jobs, job);
        fail_job_on_error(jobs, job, status == PLAIT_OK ? fetch_unpacked(queue, job->work) : status);
    }
    device_unlock(queue->device);
    EACH_LIVE_JOB(job, jobs) {
        EACH_SLOT(slot, job->work) {
            if (slot->packed) slot_copy_out(slot, host_bytes_in(slot->packed, slot->offset));
            if (slot->staging) memcpy(slot->given->output, slot->staging->memory.host, slot->staging->size);
        }
    }
    device_lock(queue->device);
    release_contents(jobs, allocation_release_idle);
    return PLAIT_OK;
}
