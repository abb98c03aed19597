// A stream's life, its batches, and waiting for them.
#include "backends/vulkan/stream.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/memory.h"
#include "os/deadline.h"

enum {
    ARGUMENT_RING_BYTES = 512 << 10, // twice what the runtime lets a queue's commands hold
    BUSY_SPIN_NS = 50000,            // the part of GPU_SPIN_NS for which a wait does not yield the processor
    WAIT_RETRIES = 100,
    RETRY_PAUSE_NS = 1000000,
};

// Life

// The first stream, which is the device's first queue, has a hardware queue to itself where there are several.
static hardware_queue *choose_home(vulkan_device *device) {
    hardware_queue *first = device->compute_queues, *best = first;
    for (uint32_t i = 1; first->stream_count && i < device->adapter->families[FAMILY_COMPUTE].queue_count; i++)
        if (best == first || first[i].stream_count < best->stream_count) best = &first[i];
    return best;
}

static plait_status add_stream(vulkan_device *device, vulkan_stream **out_stream) {
    vulkan_stream *stream = host_allocate(sizeof *stream);
    if (!stream) return error_host_memory(sizeof *stream);
    vk_SemaphoreTypeCreateInfo type = {vk_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = vk_SEMAPHORE_TYPE_TIMELINE};
    vk_SemaphoreCreateInfo info = {vk_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    vk_Result result = device->vk.CreateSemaphore(device->handle, &info, NULL, &stream->timeline);
    if (result) return host_free(stream), vulkan_check(device, result, "create a stream");
    pthread_mutex_init(&stream->lock, NULL);
    stream->device = stream->open.encoder.device = device;
    stream->next = device->streams;
    device->streams = *out_stream = stream;
    return PLAIT_OK;
}

plait_status vulkan_stream_create(vulkan_device *device, vulkan_stream **out_stream) {
    batch_store *store = host_allocate(sizeof *store);
    if (!store) return error_host_memory(sizeof *store);
    pthread_mutex_lock(&device->lock);
    vulkan_stream *stream = device->streams;
    while (stream && stream->is_in_use) stream = stream->next;
    plait_status status = stream ? PLAIT_OK : add_stream(device, &stream);
    hardware_queue *home = choose_home(device);
    if (stream) stream->is_in_use = true, home->stream_count++;
    pthread_mutex_unlock(&device->lock);
    if (!stream) return host_free(store), status;
    pthread_mutex_lock(&stream->lock);
    stream->store = store;
    stream->home = stream->queue = stream->last_queue = home;
    pthread_mutex_unlock(&stream->lock);
    *out_stream = stream;
    return PLAIT_OK;
}

void vulkan_kept_commands_release(vulkan_device *device, kept_commands *kept) {
    if (!kept || --kept->references) return;
    pthread_mutex_lock(&device->graph_lock);
    if (kept->handle) device->vk.FreeCommandBuffers(device->handle, device->graph_pool, 1, &kept->handle);
    pthread_mutex_unlock(&device->graph_lock);
    vulkan_release(device, &kept->arguments);
    host_free(kept);
}

static void retire_batch(vulkan_stream *stream, const flushed_batch *batch) {
    command_pool *pool = &stream->store->pools[batch->family];
    if (batch->commands) pool->spare[pool->spare_count++] = batch->commands;
    vulkan_kept_commands_release(stream->device, batch->kept);
}

static void retire_up_to(vulkan_stream *stream, uint64_t number) {
    while (stream->retired < number) {
        const flushed_batch *batch = &stream->store->batches[++stream->retired % MAX_BATCHES];
        retire_batch(stream, batch);
        stream->arguments_begin = batch->arguments_end;
    }
}

static void destroy_pools(vulkan_stream *stream) {
    if (!stream->store) return;
    for (command_pool *pool = stream->store->pools; pool < stream->store->pools + FAMILY_COUNT; pool++) {
        stream->device->vk.DestroyCommandPool(stream->device->handle, pool->handle, NULL);
        pool->handle = NULL;
        pool->spare_count = 0;
    }
}

// Its work has ended, or the device is lost.
static void empty_stream(vulkan_stream *stream) {
    vulkan_device *device = stream->device;
    pthread_mutex_lock(&stream->lock);
    retire_up_to(stream, stream->flushed);
    destroy_pools(stream);
    host_free(stream->store);
    stream->store = NULL;
    stream->open = (open_batch){.encoder.device = device};
    stream->lingering = 0;
    stream->is_exposed = false;
    vulkan_release(device, &stream->argument_ring);
    for (int i = 0; i < STAGING_CHUNKS; i++) vulkan_release(device, &stream->staging[i]);
    pthread_mutex_unlock(&stream->lock);
}

void vulkan_stream_release(vulkan_stream *stream) {
    vulkan_stream_finish(stream);
    empty_stream(stream);
    pthread_mutex_lock(&stream->device->lock);
    stream->is_in_use = false;
    stream->home->stream_count--;
    pthread_mutex_unlock(&stream->device->lock);
}

// A stream keeps as many command buffers as it ever had in flight.
void vulkan_streams_trim(backend_device *opened) {
    for (vulkan_stream *stream = ((vulkan_device *)opened)->streams; stream; stream = stream->next) {
        if (pthread_mutex_trylock(&stream->lock) != 0) continue;
        retire_up_to(stream, stream->completed);
        if (stream->retired == stream->flushed && !stream->open.encoder.commands) destroy_pools(stream);
        pthread_mutex_unlock(&stream->lock);
    }
}

void vulkan_streams_destroy(vulkan_device *device) {
    for (vulkan_stream *stream; (stream = device->streams); host_free(stream)) {
        device->streams = stream->next;
        empty_stream(stream);
        device->vk.DestroySemaphore(device->handle, stream->timeline, NULL);
        pthread_mutex_destroy(&stream->lock);
    }
}

// Progress

static void note_completed(vulkan_stream *stream, uint64_t number) {
    uint64_t known = stream->completed;
    while (known < number && !atomic_compare_exchange_weak(&stream->completed, &known, number)) {
    }
}

// A driver may release the waits on a lost device by setting every semaphore to its largest value.
static vk_Result poll_timeline(vulkan_stream *stream, uint64_t number) {
    uint64_t value = 0;
    vk_Result result = stream->device->vk.GetSemaphoreCounterValue(stream->device->handle, stream->timeline, &value);
    if (result || value > INT64_MAX) return result ? result : vk_ERROR_DEVICE_LOST;
    note_completed(stream, MIN(value, stream->flushed));
    return value >= number ? vk_SUCCESS : vk_TIMEOUT;
}

static vk_Result block_on_timeline(vulkan_stream *stream, uint64_t number, uint64_t timeout_ns) {
    vk_SemaphoreWaitInfo info = {vk_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, .semaphoreCount = 1,
                                 .pSemaphores = &stream->timeline, .pValues = &number};
    return stream->device->vk.WaitSemaphores(stream->device->handle, &info, timeout_ns);
}

// What a lost device's work uses may be destroyed only after a wait for that work, which then returns soon.
static vk_Result settle_after_loss(vulkan_stream *stream) {
    uint64_t flushed = stream->flushed;
    stream->device->is_lost = true;
    if (stream->completed < flushed) block_on_timeline(stream, flushed, NS_PER_SECOND);
    note_completed(stream, flushed);
    return vk_ERROR_DEVICE_LOST;
}

// A driver in software needs the processor for itself, so a wait for one does not spin.
static vk_Result spin_then_block(vulkan_stream *stream, uint64_t number, uint64_t deadline) {
    const vulkan_device *device = stream->device;
    vk_Result result = stream->completed >= number ? vk_SUCCESS : poll_timeline(stream, number);
    uint64_t start = result == vk_TIMEOUT && deadline ? clock_now() : 0;
    for (uint64_t now = start; result == vk_TIMEOUT && now < deadline; now = clock_now()) {
        if (!device->adapter->info.is_gpu || now - start >= GPU_SPIN_NS) {
            result = block_on_timeline(stream, number, deadline == NO_DEADLINE ? UINT64_MAX : deadline - now);
            if (result < 0) break;
        } else if (now - start >= BUSY_SPIN_NS) {
            sched_yield();
        }
        result = poll_timeline(stream, number);
    }
    return result;
}

// A driver may lack the memory for a wait. The work then runs on, but the runtime takes any error for its end and
// reuses its memory. So the wait is tried again, and a device that cannot be waited for counts as lost.
static vk_Result wait_on_timeline(vulkan_stream *stream, uint64_t number, uint64_t deadline) {
    vk_Result result = stream->device->is_lost ? vk_ERROR_DEVICE_LOST : spin_then_block(stream, number, deadline);
    for (int retries = 0; result < 0 && result != vk_ERROR_DEVICE_LOST && retries < WAIT_RETRIES; retries++) {
        clock_sleep(RETRY_PAUSE_NS);
        result = spin_then_block(stream, number, deadline);
    }
    return result < 0 || stream->device->is_lost ? settle_after_loss(stream) : result;
}

// With the lock, where the stream is so far ahead that it has run out of something.
static vk_Result retire_oldest(vulkan_stream *stream) {
    vk_Result result = wait_on_timeline(stream, stream->retired + 1, NO_DEADLINE);
    retire_up_to(stream, stream->completed);
    return result;
}

static void drop_passed_points(open_batch *open) {
    for (uint32_t i = open->awaited_count; i-- > 0;)
        if (open->awaited[i].stream->completed >= open->awaited[i].batch)
            open->awaited[i] = open->awaited[--open->awaited_count];
}

bool vulkan_stream_is_idle(vulkan_stream *stream) {
    drop_passed_points(&stream->open);
    return vulkan_batch_last(stream) == stream->completed && !stream->home->is_exposed;
}

// Batches

static vk_Result take_command_buffer(vulkan_stream *stream, int family, vk_CommandBuffer *out_commands) {
    vulkan_device *device = stream->device;
    command_pool *pool = &stream->store->pools[family];
    if (!pool->spare_count && stream->retired < stream->flushed) poll_timeline(stream, 0);
    retire_up_to(stream, stream->completed);
    if (pool->spare_count) return *out_commands = pool->spare[--pool->spare_count], vk_SUCCESS;
    vk_CommandPoolCreateInfo pool_info = {vk_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                          vk_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                          device->adapter->families[family].index};
    vk_Result result = pool->handle ? 0 : device->vk.CreateCommandPool(device->handle, &pool_info, NULL, &pool->handle);
    if (result) return pool->handle = NULL, result;
    vk_CommandBufferAllocateInfo info = {vk_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool->handle,
                                         .commandBufferCount = 1};
    return device->vk.AllocateCommandBuffers(device->handle, &info, out_commands);
}

// A batch needs no barrier at its start after work that the host has seen end, nor after work on another queue, for
// which it waits on the semaphore.
static vk_Result open_commands(vulkan_stream *stream, hardware_queue *queue) {
    vulkan_encoder *encoder = &stream->open.encoder;
    vk_CommandBuffer commands = NULL;
    vk_Result result = take_command_buffer(stream, queue->family, &commands);
    if (result) return result;
    vk_CommandBufferBeginInfo begin = {vk_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = vk_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    result = stream->device->vk.BeginCommandBuffer(commands, &begin);
    if (result) return retire_batch(stream, &(flushed_batch){commands, .family = queue->family}), result;
    bool is_ordered = stream->completed == stream->flushed || queue != stream->last_queue;
    *encoder = (vulkan_encoder){stream->device, commands, .stages = is_ordered ? 0 : encoder->stages};
    if (queue->is_exposed) encoder->stages = vk_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    stream->queue = queue;
    return vk_SUCCESS;
}

plait_status vulkan_batch_begin_command(vulkan_stream *stream, hardware_queue *queue, uint32_t stages) {
    open_batch *open = &stream->open;
    if (open->encoder.commands && queue != stream->queue) vulkan_batch_flush(stream, NULL);
    vk_Result result = open->encoder.commands ? vk_SUCCESS : open_commands(stream, queue);
    if (result) return vulkan_check(stream->device, result, "begin a command buffer");
    if (stages) vulkan_encode_barrier(&open->encoder, stages);
    open->command_count++;
    open->was_polled = false;
    return PLAIT_OK;
}

plait_status vulkan_batch_take_arguments(vulkan_stream *stream, uint32_t size, uint64_t *out_offset) {
    plait_status status = PLAIT_OK;
    if (!stream->argument_ring.host)
        status = vulkan_allocate(stream->device, USE_ARGUMENTS, ARGUMENT_RING_BYTES, &stream->argument_ring);
    uint64_t start = stream->arguments_end;
    if (start % ARGUMENT_RING_BYTES + size > ARGUMENT_RING_BYTES) start = ir_round_up(start, ARGUMENT_RING_BYTES);
    while (status == PLAIT_OK && start + size - stream->arguments_begin > ARGUMENT_RING_BYTES) {
        if (stream->retired == stream->flushed) vulkan_batch_flush(stream, NULL);
        if (stream->retired == stream->flushed) break; // the batch that held the ring was dropped
        status = vulkan_check(stream->device, retire_oldest(stream), "finish the queued work");
    }
    *out_offset = start % ARGUMENT_RING_BYTES;
    if (status == PLAIT_OK) stream->arguments_end = start + size;
    return status;
}

void vulkan_batch_await(vulkan_stream *stream, stream_point point) {
    open_batch *open = &stream->open;
    if (!point.stream || point.stream == stream || point.stream->completed >= point.batch) return;
    drop_passed_points(open);
    if (open->encoder.commands || open->awaited_count >= MAX_AWAITED) vulkan_batch_flush(stream, NULL);
    uint32_t at = 0;
    while (at < open->awaited_count && open->awaited[at].stream != point.stream) at++;
    if (at == MAX_AWAITED) return; // the flush failed, which the next wait reports
    if (at == open->awaited_count) open->awaited[open->awaited_count++] = point;
    open->awaited[at].batch = MAX(open->awaited[at].batch, point.batch);
}

// Timestamps are copied at the batch's end, where that adds to no time that is measured. Asking the driver for them
// instead would wait for the whole device on lavapipe.
static vk_Result end_commands(vulkan_stream *stream) {
    open_batch *open = &stream->open;
    for (const timer_slot *timer = open->timers; timer < open->timers + open->timer_count; timer++) {
        buffer_position to = vulkan_locate(stream->device, timer->address);
        stream->device->vk.CmdCopyQueryPoolResults(open->encoder.commands, timer->pool, timer->query, 1, to.buffer,
                                                   to.offset, sizeof(uint64_t),
                                                   vk_QUERY_RESULT_64_BIT | vk_QUERY_RESULT_WAIT_BIT);
        open->encoder.host_sources |= vk_PIPELINE_STAGE_TRANSFER_BIT;
    }
    if (stream->queue->is_exposed) { // the caller's work may come before this batch, and after it
        vulkan_encode_barrier(&open->encoder, vk_PIPELINE_STAGE_ALL_COMMANDS_BIT);
        open->encoder.host_sources = vk_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    }
    return vulkan_encode_end(&open->encoder);
}

static vk_Result submit_batch(vulkan_stream *stream, const flushed_batch *batch) {
    open_batch *open = &stream->open;
    uint64_t number = stream->flushed + 1, values[MAX_AWAITED + 1];
    vk_Semaphore semaphores[MAX_AWAITED + 1];
    uint32_t stages[MAX_AWAITED + 1], count = open->awaited_count;
    if (stream->queue != stream->last_queue && stream->completed < stream->flushed)
        open->awaited[count++] = (stream_point){stream, stream->flushed};
    for (uint32_t i = 0; i < count; i++) {
        semaphores[i] = open->awaited[i].stream->timeline;
        values[i] = open->awaited[i].batch;
        stages[i] = vk_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    }
    vk_CommandBuffer commands[] = {batch->commands, batch->kept ? batch->kept->handle : NULL};
    vk_TimelineSemaphoreSubmitInfo numbers = {
        vk_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, count, values, 1, &number};
    vk_SubmitInfo info = {vk_STRUCTURE_TYPE_SUBMIT_INFO,
                          &numbers,
                          .waitSemaphoreCount = count,
                          .pWaitSemaphores = semaphores,
                          .pWaitDstStageMask = stages,
                          .commandBufferCount = (batch->commands != NULL) + (batch->kept != NULL),
                          .pCommandBuffers = commands + !batch->commands,
                          .signalSemaphoreCount = 1,
                          .pSignalSemaphores = &stream->timeline};
    pthread_mutex_lock(&stream->device->submit_lock);
    vk_Result result = stream->device->vk.QueueSubmit(stream->queue->handle, 1, &info, NULL);
    pthread_mutex_unlock(&stream->device->submit_lock);
    return result;
}

static void drop_batch(vulkan_stream *stream, const flushed_batch *batch, vk_Result result) {
    vulkan_device *device = stream->device;
    if (result == vk_ERROR_DEVICE_LOST) device->is_lost = true;
    if (batch->commands)
        device->vk.FreeCommandBuffers(device->handle, stream->store->pools[batch->family].handle, 1, &batch->commands);
    vulkan_kept_commands_release(device, batch->kept);
    stream->failure = result;
    stream->queue = stream->last_queue;
    stream->open.encoder.stages = vk_PIPELINE_STAGE_ALL_COMMANDS_BIT;
}

void vulkan_batch_flush(vulkan_stream *stream, kept_commands *kept) {
    open_batch *open = &stream->open;
    drop_passed_points(open);
    if (!kept && vulkan_batch_last(stream) == stream->flushed) return;
    if (kept) kept->references++;
    if (kept) stream->queue = stream->home;
    flushed_batch batch = {open->encoder.commands, kept, stream->arguments_end, stream->queue->family};
    vk_Result result = stream->device->is_lost ? vk_ERROR_DEVICE_LOST : vk_SUCCESS;
    if (!result && stream->flushed - stream->retired == MAX_BATCHES - 1) result = retire_oldest(stream);
    if (!result && batch.commands) result = end_commands(stream);
    if (!result) result = submit_batch(stream, &batch);
    if (result) {
        drop_batch(stream, &batch, result);
    } else {
        stream->store->batches[(stream->flushed + 1) % MAX_BATCHES] = batch;
        stream->flushed++;
        stream->last_queue = stream->queue;
        open->awaited_count = 0;
        if (kept) open->encoder.stages = kept->last_stages;
        atomic_fetch_add_explicit(&stream->device->submissions, 1, memory_order_relaxed);
    }
    open->encoder.commands = NULL;
    open->command_count = open->timer_count = 0;
    open->is_unfinished = open->was_polled = false;
    atomic_store_explicit(&stream->lingering, 0, memory_order_relaxed);
}

// Waiting

// A batch that was dropped, or that had only waits which have been passed since, never gets its number.
stream_point vulkan_point_flush(stream_point point) {
    vulkan_stream *stream = point.stream;
    if (!stream || point.batch <= stream->flushed) return point;
    pthread_mutex_lock(&stream->lock);
    if (point.batch > stream->flushed) vulkan_batch_flush(stream, NULL);
    point.batch = MIN(point.batch, stream->flushed);
    pthread_mutex_unlock(&stream->lock);
    return point;
}

void vulkan_point_sleep(stream_point point, uint64_t deadline) {
    point = vulkan_point_flush(point);
    if (point.stream) wait_on_timeline(point.stream, point.batch, deadline);
}

plait_status vulkan_point_reach(stream_point point, uint64_t deadline) {
    vulkan_stream *stream = point.stream;
    if (!stream) return PLAIT_OK;
    vk_Result result = wait_on_timeline(stream, vulkan_point_flush(point).batch, deadline);
    if (result == vk_TIMEOUT) return PLAIT_ERROR_TIMEOUT;
    pthread_mutex_lock(&stream->lock);
    retire_up_to(stream, stream->completed);
    pthread_mutex_unlock(&stream->lock);
    return vulkan_check(stream->device, result, "finish the queued work");
}

plait_status vulkan_stream_take_failure(vulkan_stream *stream) {
    pthread_mutex_lock(&stream->lock);
    vk_Result failure = stream->failure;
    stream->failure = vk_SUCCESS;
    pthread_mutex_unlock(&stream->lock);
    return vulkan_check(stream->device, failure, "submit some work, which has not run");
}

plait_status vulkan_point_wait(stream_point point, uint64_t deadline) {
    plait_status status = vulkan_point_reach(point, deadline);
    return status == PLAIT_OK && point.stream ? vulkan_stream_take_failure(point.stream) : status;
}

plait_status vulkan_stream_finish(vulkan_stream *stream) {
    return vulkan_point_wait((stream_point){stream, UINT64_MAX}, NO_DEADLINE);
}
