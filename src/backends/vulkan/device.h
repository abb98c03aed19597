// The state of an open Vulkan device, which the back end's files share.
//
//     vulkan.c     opening and closing          queue.c     the runtime's commands and waits
//     adapter.h    what a device has            stream.h    batches, submissions and timeline semaphores
//     memory.h     sub-allocation               encoder.h   commands and barriers in a command buffer
//     program.h    pipelines                    transfer.h  uploads and downloads
//     probe.h      testing the driver at open   graph.h     recordings;  timer.h  timestamps
//     device.c     the VkDevice itself
//
// Locks are taken in this order: a stream's, `graph_lock`, and then any one of the others.
#ifndef PLAIT_BACKENDS_VULKAN_DEVICE_H
#define PLAIT_BACKENDS_VULKAN_DEVICE_H

#include "backends/vulkan/memory.h"
#include "os/ticker.h"

// A VkQueue, which several streams may share.
typedef struct hardware_queue {
    vk_Queue handle;
    int family;              // FAMILY_COMPUTE or FAMILY_TRANSFER
    uint32_t stream_count;   // under the device's `lock`
    _Atomic bool is_exposed; // the caller has the handle, and may submit work of their own
} hardware_queue;

struct vulkan_device {
    const vulkan_adapter *adapter;
    vk_Device handle;
    vk_device_calls vk;
    compiler_target target; // with the limits and the features, so that a probe can be compiled at open
    _Atomic bool is_lost;
    _Atomic uint64_t submissions;

    vulkan_memory memory;
    device_memory patterns;   // a word of each byte value, from which the odd ends of a fill are copied
    vk_PipelineLayout layout; // of every pipeline: push constants, and no descriptors
    hardware_queue compute_queues[MAX_COMPUTE_QUEUES], transfer_queues[MAX_TRANSFER_QUEUES];
    // Over each submission, to any queue. Vulkan asks only for a lock on each queue, but NVIDIA's driver loses its own
    // synchronisation when two take work at once, as reported in llama.cpp's pull request 28830.
    pthread_mutex_t submit_lock;

    // See program.c. Where the first is set, `submit_lock` also covers creating and destroying a pipeline.
    bool uses_compiler_device;
    pthread_mutex_t compiler_lock;
    vulkan_device *compiler; // a second VkDevice, which runs nothing; created for the first kernel that is not cached

    pthread_mutex_t lock;                  // of the lists below, and of what each event says
    struct vulkan_stream *_Atomic streams; // all that were ever made; it only grows, so it is read without the lock
    struct timer_page *timer_pages;
    struct vulkan_event *spare_timers;
    ticker flusher;

    pthread_mutex_t graph_lock; // of the pool, while any of its command buffers is made, recorded or freed
    vk_CommandPool graph_pool;
};

// Only the handles, the calls, the layout and the locks. A device without queues can only create pipelines.
plait_status vulkan_device_create(const vulkan_adapter *adapter, bool has_queues, vulkan_device **out_device);
void vulkan_device_destroy(vulkan_device *device);

// Notes whether the result says that the device is lost, and gives the status back.
static inline plait_status vulkan_device_error(vulkan_device *device, vk_Result result, plait_status status) {
    if (result == vk_ERROR_DEVICE_LOST) device->is_lost = true;
    return status;
}

// PLAIT_OK for success, or else the error. `request` says what was asked: "create a stream".
static inline plait_status vulkan_check(vulkan_device *device, vk_Result result, const char *request) {
    return result ? vulkan_device_error(device, result, vulkan_error(result, "%s", request)) : PLAIT_OK;
}

#endif
