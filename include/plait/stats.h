// Counters of what a device has done since it was opened.
#ifndef PLAIT_STATS_H
#define PLAIT_STATS_H

#include "plait/device.h"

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
    uint64_t overlap_copies;        // read-only bindings copied because a written one overlapped them
    uint64_t buffers, buffer_bytes; // that the caller holds now
    uint64_t kernels;               // likewise
    uint64_t host_allocations;      // by plait's own code, in the whole process

    plait_cache_stats kernel_cache;
    plait_cache_stats disk_cache; // entries and bytes are the folder's, which processes share
    plait_cache_stats buffer_pool;
    plait_cache_stats stream_pool;
    plait_cache_stats event_pool;
    uint64_t reserved[78];
} plait_stats;

PLAIT_API plait_status plait_device_get_stats(plait_device *device, plait_stats *out_stats);

#endif
