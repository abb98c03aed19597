// Counters of what a device has done since it was opened, and the state of its caches and pools. They show, for
// example, whether a loop compiles, allocates or copies more than it should.
#ifndef PLAIT_STATS_H
#define PLAIT_STATS_H

#include "plait/kernel.h"

// A cache or a pool. Past either capacity it evicts what was least recently used.
typedef struct plait_cache_stats {
    uint64_t entries, capacity;
    uint64_t bytes, byte_capacity; // 0 for things that have no size, such as streams
    uint64_t hits, misses, evictions;
    uint64_t reserved;
} plait_cache_stats;

typedef struct plait_stats {
    uint64_t launches; // kernels sent to the device
    uint64_t compiles; // kernels that neither cache had
    uint64_t waits;
    uint64_t bytes_uploaded, bytes_downloaded;
    uint64_t overlap_copies;          // read-only bindings copied because a written one overlapped them
    uint64_t buffers, buffer_bytes;   // that the caller holds now
    uint64_t kernels;                 // likewise
    uint64_t events, tickets, graphs; // likewise
    uint64_t host_allocations;        // by plait's own code, in the whole process

    plait_cache_stats kernel_cache;
    plait_cache_stats disk_cache; // entries and bytes are the folder's, which processes share
    plait_cache_stats plan_cache; // of recordings
    plait_cache_stats buffer_pool;
    plait_cache_stats stream_pool;
    plait_cache_stats event_pool;

    // On webgpu.
    plait_cache_stats bind_group_cache; // an entry for each kernel and set of buffers that it ran on
    uint64_t bind_group_links;          // from buffers to those entries, by which freeing a buffer evicts them
    plait_cache_stats staging_pool;
    uint64_t submissions; // to the driver, on vulkan too; each of as many commands as could be gathered
    uint64_t reserved[49];
} plait_stats;

PLAIT_API plait_status plait_device_get_stats(plait_device *device, plait_stats *out_stats);

// Kernels that were made from one source on one device share these counters.
typedef struct plait_kernel_stats {
    uint64_t bind_group_hits, bind_group_misses; // on webgpu
    uint64_t reserved[5];
} plait_kernel_stats;

PLAIT_API plait_status plait_kernel_get_stats(plait_device *device, plait_kernel kernel, plait_kernel_stats *out_stats);

#endif
