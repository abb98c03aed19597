// The stand-in's queues and commands. A discrete GPU's queues are all the real device's one, which would hide a missing
// wait between two of them, so that is checked here.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "vulkan/stand_in/stand_in.h"

enum { MAX_TIMELINES = 256 };

// What a VkQueue of a discrete GPU points to.
typedef struct pretended_queue {
    VkQueue real;
    bool is_for_transfers;
} pretended_queue;

typedef struct last_signal {
    VkSemaphore timeline;
    const pretended_queue *queue;
    uint64_t value;
} last_signal;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pretended_queue queues[COMPUTE_QUEUES + TRANSFER_QUEUES];
static last_signal signals[MAX_TIMELINES];
static uint64_t seen[MAX_TIMELINES]; // the value of each of those timelines, as the host last read it

static const char *_Atomic call_under_way;

void begin_alone(const char *call) {
    const char *other = atomic_exchange(&call_under_way, call);
    if (other) violation("%s overlaps %s, which may hang NVIDIA's driver", call, other);
    sched_yield(); // gives another thread the time to come in
}

void end_alone(void) {
    call_under_way = NULL;
}

static void GetDeviceQueue(VkDevice device, uint32_t family, uint32_t index, VkQueue *out_queue) {
    real.device_with_queues = device;
    if (!real.is_discrete) return real.device.GetDeviceQueue(device, family, index, out_queue);
    pretended_queue *queue = &queues[family == TRANSFER_FAMILY ? COMPUTE_QUEUES + index : index];
    real.device.GetDeviceQueue(device, 0, 0, &queue->real);
    queue->is_for_transfers = family == TRANSFER_FAMILY;
    *out_queue = (VkQueue)queue;
}

// With the lock. NULL finds a place that is free.
static size_t index_of(VkSemaphore timeline) {
    size_t index = 0;
    while (index < MAX_TIMELINES && signals[index].timeline != timeline) index++;
    return index;
}

static void check_order(const pretended_queue *queue, const VkSubmitInfo *info) {
    const VkTimelineSemaphoreSubmitInfo *values = info->pNext;
    if (!info->signalSemaphoreCount) return;
    VkSemaphore timeline = info->pSignalSemaphores[0];
    size_t index = index_of(timeline);
    bool is_ordered = index == MAX_TIMELINES || signals[index].queue == queue || seen[index] >= signals[index].value;
    for (uint32_t i = 0; i < info->waitSemaphoreCount && !is_ordered; i++)
        is_ordered = info->pWaitSemaphores[i] == timeline && values->pWaitSemaphoreValues[i] >= signals[index].value;
    if (!is_ordered) violation("a timeline is signalled from another queue, with no wait for its last signal");
    if (index == MAX_TIMELINES) index = index_of(NULL);
    if (index == MAX_TIMELINES) violation("there are more than %d timelines", MAX_TIMELINES);
    signals[index] = (last_signal){timeline, queue, values->pSignalSemaphoreValues[0]};
}

static VkResult QueueSubmit(VkQueue given, uint32_t count, const VkSubmitInfo *infos, VkFence fence) {
    VkResult result = stand_in_controls.is_lost ? VK_ERROR_DEVICE_LOST : injected_failure();
    if (result) return result;
    stand_in_controls.counts.submissions++;
    if (!real.is_discrete) return real.device.QueueSubmit(given, count, infos, fence);
    const pretended_queue *queue = (const pretended_queue *)given;
    stand_in_controls.counts.transfer_submissions += queue->is_for_transfers;
    begin_alone("a submission");
    pthread_mutex_lock(&lock);
    for (uint32_t i = 0; i < count; i++) check_order(queue, &infos[i]);
    result = real.device.QueueSubmit(queue->real, count, infos, fence);
    pthread_mutex_unlock(&lock);
    end_alone();
    return result;
}

static void DestroySemaphore(VkDevice device, VkSemaphore timeline, const VkAllocationCallbacks *heap) {
    pthread_mutex_lock(&lock);
    size_t index = index_of(timeline);
    if (index < MAX_TIMELINES) signals[index].timeline = NULL, seen[index] = 0;
    pthread_mutex_unlock(&lock);
    stand_in_controls.objects -= timeline != NULL;
    real.device.DestroySemaphore(device, timeline, heap);
}

// A lost device's work has ended, so that its objects may be destroyed.
static VkResult report_loss(VkDevice device) {
    real.device.DeviceWaitIdle(device);
    return VK_ERROR_DEVICE_LOST;
}

static bool wait_fails(void) {
    return stand_in_controls.failing_waits > 0 && stand_in_controls.failing_waits-- > 0;
}

static VkResult GetSemaphoreCounterValue(VkDevice device, VkSemaphore timeline, uint64_t *out_value) {
    if (wait_fails()) return (VkResult)stand_in_controls.failure;
    if (stand_in_controls.is_lost) return report_loss(device);
    VkResult result = real.device.GetSemaphoreCounterValue(device, timeline, out_value);
    if (!real.is_discrete) return result;
    pthread_mutex_lock(&lock);
    size_t index = index_of(timeline);
    if (!result && index<MAX_TIMELINES && * out_value> seen[index]) seen[index] = *out_value;
    pthread_mutex_unlock(&lock);
    return result;
}

static VkResult WaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout) {
    if (wait_fails()) return (VkResult)stand_in_controls.failure;
    stand_in_controls.counts.timed_waits += timeout != UINT64_MAX;
    return stand_in_controls.is_lost ? report_loss(device) : real.device.WaitSemaphores(device, info, timeout);
}

// Commands

static VkResult CreateCommandPool(VkDevice device, const VkCommandPoolCreateInfo *info,
                                  const VkAllocationCallbacks *heap, VkCommandPool *out_pool) {
    VkCommandPoolCreateInfo changed = *info;
    if (real.is_discrete) changed.queueFamilyIndex = 0;
    VkResult result = injected_failure();
    if (!result) result = real.device.CreateCommandPool(device, &changed, heap, out_pool);
    stand_in_controls.objects += !result;
    return result;
}

static VkResult BeginCommandBuffer(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info) {
    stand_in_controls.counts.recordings++;
    VkResult failure = injected_failure();
    return failure ? failure : real.device.BeginCommandBuffer(commands, info);
}

static void CmdPipelineBarrier(VkCommandBuffer commands, VkPipelineStageFlags from, VkPipelineStageFlags to,
                               VkDependencyFlags flags, uint32_t count, const VkMemoryBarrier *barriers,
                               uint32_t buffer_count, const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                               const VkImageMemoryBarrier *images) {
    ++*(to == VK_PIPELINE_STAGE_HOST_BIT ? &stand_in_controls.counts.host_barriers
                                         : &stand_in_controls.counts.barriers);
    real.device.CmdPipelineBarrier(commands, from, to, flags, count, barriers, buffer_count, buffers, image_count,
                                   images);
}

static void CmdPushConstants(VkCommandBuffer commands, VkPipelineLayout layout, VkShaderStageFlags stages,
                             uint32_t offset, uint32_t size, const void *values) {
    if (real.is_least && offset + size > LEAST_PUSHED_BYTES) violation("%u bytes are pushed", offset + size);
    real.device.CmdPushConstants(commands, layout, stages, offset, size, values);
}

static void CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
    if (real.is_least && (x > LEAST_GROUPS || y > LEAST_GROUPS || z > LEAST_GROUPS))
        violation("a grid of %u x %u x %u is dispatched", x, y, z);
    stand_in_controls.counts.dispatches++;
    if (!real.is_truncating) real.device.CmdDispatch(commands, x, y, z);
}

static void CmdCopyBuffer(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
                          const VkBufferCopy *regions) {
    stand_in_controls.counts.copies++;
    real.device.CmdCopyBuffer(commands, from, to, count, regions);
}

const replacement queue_replacements[] = {REPLACE(GetDeviceQueue),     REPLACE(QueueSubmit),
                                          REPLACE(DestroySemaphore),   REPLACE(GetSemaphoreCounterValue),
                                          REPLACE(WaitSemaphores),     REPLACE(CreateCommandPool),
                                          REPLACE(BeginCommandBuffer), REPLACE(CmdPipelineBarrier),
                                          REPLACE(CmdPushConstants),   REPLACE(CmdDispatch),
                                          REPLACE(CmdCopyBuffer),      {0}};
