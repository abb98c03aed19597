// Finding, opening and waiting for devices. A device is where kernels run and buffers live: a GPU, the host's
// processor, or the reference interpreter. Nearly every other call takes one, from `plait_device_open("auto",
// &device)`.
#ifndef PLAIT_DEVICE_H
#define PLAIT_DEVICE_H

#include "plait/type.h"

// A device with its queue. Work runs in the order in which it was given.
typedef struct plait_device plait_device;

typedef struct plait_limits {
    uint64_t max_buffer_bytes;
    uint64_t max_workgroup_bytes; // all var<workgroup> together
    uint64_t max_private_bytes;   // one invocation's private and function variables together
    uint32_t max_workgroup_size[3];
    uint32_t max_workgroup_invocations;
    uint32_t max_bindings;  // that one kernel uses
    uint32_t subgroup_size; // 0 where the driver may vary it; on webgpu, also until the device is open
    uint64_t reserved[8];
} plait_limits;

typedef enum plait_feature {
    PLAIT_FEATURE_INT64 = 1 << 0,
    PLAIT_FEATURE_F64 = 1 << 1,
    PLAIT_FEATURE_CANCEL = 1 << 2, // plait_cancel() stops a running kernel
    PLAIT_FEATURE_TIMING = 1 << 3, // the device tells the time between two events
    PLAIT_FEATURE_SUBGROUPS = 1 << 4,
    PLAIT_FEATURE_CUDA = 1 << 5,     // it runs CUDA C, and its memory and streams are CUDA's
    PLAIT_FEATURE_FINDINGS = 1 << 6, // it finds races and bad indices; see plait/findings.h
    PLAIT_FEATURE_IEEE_754 = 1 << 7, // it keeps infinities, NaNs, subnormal numbers and the sign of zero
    PLAIT_FEATURE_HOST = 1 << 8,     // it runs on the host's processor, and its buffers are ordinary memory
} plait_feature;

// A product of subgroup matrices that a device takes: m by k times k by n, both of `component`, into m by n of
// `result`.
typedef struct plait_matrix_product {
    plait_scalar component, result;
    uint32_t m, n, k;
} plait_matrix_product;

typedef struct plait_device_info {
    char name[32];         // what plait_device_open() takes: "cuda", "cuda:1", "cpu"
    char backend[32];      // "cuda"
    char description[256]; // "NVIDIA H100 80GB HBM3"
    char version[256];     // of the driver and the compiler
    bool is_gpu;           // a real GPU, not one in software
    bool is_cache_only;    // its compiler is missing, so it runs only the kernels that the disk cache holds
    uint64_t features;     // plait_feature bits
    uint64_t memory_bytes; // 0 where the driver does not tell
    plait_limits limits;
    const plait_matrix_product *subgroup_matrices; // the fastest first. They last as long as the library is loaded
    size_t subgroup_matrix_count;
} plait_device_info;

typedef struct plait_missing_backend {
    const char *backend; // or the name of one device that cannot be used, such as "vulkan:1"
    const char *reason;  // ends in a "Fix:" sentence
} plait_missing_backend;

typedef struct plait_device_list {
    const plait_device_info *const *devices; // the best first
    size_t device_count;
    const plait_missing_backend *const *missing; // the back ends that have no device here, and unusable devices
    size_t missing_count;
} plait_device_list;

// Looks for devices without opening them. Free the list with plait_device_list_free().
PLAIT_API plait_status plait_device_list_create(const plait_device_list **out_list);
PLAIT_API void plait_device_list_free(const plait_device_list *list);

// Opens "cuda", "cuda:1", "vulkan", "webgpu", "cpu" or "reference", and never another in its place; "gpu", the best
// real GPU; or "auto" (also NULL), the best device of all, for which the environment's PLAIT_DEVICE stands in where it
// is set. Opening a device again gives another reference to the same one, so their buffers and kernels mix.
PLAIT_API plait_status plait_device_open(const char *name, plait_device **out_device);

// Drops one reference, or closes a further queue. The last of all these frees the device's buffers and kernels, and
// never hangs: work that is still running is cancelled, or on a GPU abandoned, and other threads' calls that wait for
// it give PLAIT_ERROR_HANDLE. So wait first for work that matters. Closing NULL does nothing.
PLAIT_API plait_status plait_device_close(plait_device *device);

// The pointer holds while the device is open.
PLAIT_API plait_status plait_device_get_info(plait_device *device, const plait_device_info **out_info);

// The driver's own objects, for work that plait does not do. They hold while the device is open.
typedef struct plait_native {
    void *context; // the CUcontext, the VkDevice or the WGPUDevice; NULL on cpu and reference
    void *stream;  // the CUstream of the device's queue, the VkQueue or the WGPUQueue
    void *encoder; // in a callback, the VkCommandBuffer or the WGPUCommandEncoder
    // On vulkan: the VkInstance, the VkPhysicalDevice, and the index of the VkQueue's family.
    void *instance, *physical_device;
    uint64_t queue_family;
    uint64_t reserved[2];
} plait_native;

PLAIT_API plait_status plait_device_get_native(plait_device *device, plait_native *out_native);

#define PLAIT_FOREVER UINT64_MAX

// Waits until the work queued so far has ended, or gives PLAIT_ERROR_TIMEOUT and lets it run on; 0 only polls.
// A failure of earlier queued work is reported, with the name of its kernel or call, by the waits that are under way on
// its queue, or else by the next.
PLAIT_API plait_status plait_wait(plait_device *device, uint64_t timeout_ns);

// Asked about every 50 ms of a long wait, on the waiting thread. It may call plait. True ends the wait as a time-out
// does.
typedef bool plait_gives_up(void *user);

// As plait_wait(), for a caller who must stay responsive. A loop of short waits would take in newer work each time, and
// so might never end while another thread keeps the queue busy. `gives_up` may be NULL; with one, closing `device` ends
// the wait too, with PLAIT_ERROR_HANDLE.
PLAIT_API plait_status plait_wait_unless(plait_device *device, uint64_t timeout_ns, plait_gives_up *gives_up,
                                         void *user);

// Stops the running kernel and drops the queued ones, of all the device's queues. If there was any, the next wait
// reports PLAIT_ERROR_CANCELLED on this queue, on each that lost a kernel, and on each that follows one. Queued
// transfers still run. PLAIT_ERROR_UNSUPPORTED on a device without PLAIT_FEATURE_CANCEL.
PLAIT_API plait_status plait_cancel(plait_device *device);

// Gives back what the device's pools hold idle: memory, streams and events.
PLAIT_API plait_status plait_trim(plait_device *device);

#endif
