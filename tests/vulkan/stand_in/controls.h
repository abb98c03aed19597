// A stand-in for the Vulkan loader, which the tests name in PLAIT_VULKAN. It passes each call on to the real loader,
// under Khronos's validation layer with its synchronisation checks, and aborts the process on any message of that
// layer's. An allocation may have only 1 GiB, so that a larger buffer is sparse. PLAIT_TEST_VULKAN holds words, between
// commas, that make the device seem to be another:
//
//     least        Vulkan 1.2 with nothing optional, the least limits, 64 allocations, one queue, and memory that the
//                  host cannot map, or reads only with an invalidation, or reads slowly
//     subgroups    with `least`: it keeps its subgroups, but does not say how small they may be
//     discrete     memory and queues as on a discrete GPU, with a family for transfers
//     nvidia       with `discrete`: NVIDIA's driver, on which no pipeline may be created beside a submission
//     truncating   an older lavapipe, whose kernels end early
//     second       a second device, whose driver has only Vulkan 1.1
//     unchecked    no validation layer, as in a build with sanitizers, where its locks would hide our races
//
// A test that has loaded it can find its one variable, CONTROLS_SYMBOL, to count calls and to make them fail.
#ifndef PLAIT_TESTS_VULKAN_STAND_IN_CONTROLS_H
#define PLAIT_TESTS_VULKAN_STAND_IN_CONTROLS_H

#include <stdbool.h>
#include <stdint.h>

#define CONTROLS_SYMBOL "stand_in_controls"

typedef struct vulkan_counts {
    _Atomic uint64_t submissions, transfer_submissions; // the second are those to the family for transfers
    _Atomic uint64_t recordings;                        // of command buffers
    _Atomic uint64_t barriers, host_barriers;           // the second are not among the first
    _Atomic uint64_t dispatches, copies;
    _Atomic uint64_t flushes, invalidations;
    _Atomic uint64_t seeded_caches; // pipeline caches that were made with data
    _Atomic uint64_t timed_waits;
    _Atomic uint64_t allocations;
} vulkan_counts;

typedef struct vulkan_controls {
    bool is_checked; // by the validation layer
    vulkan_counts counts;
    _Atomic int64_t allocations, allocated_bytes; // now
    _Atomic int64_t objects;                      // that were created on a device and not destroyed

    _Atomic int64_t byte_limit; // of all allocations together, if it is not 0
    // If this is not 0, it counts down the calls that can fail, and the one that takes it to 0 gives `failure`.
    _Atomic int64_t until_failure;
    _Atomic int failure;
    _Atomic bool is_lost;          // every submission and wait says so
    _Atomic int64_t failing_waits; // so many of the next waits and polls give `failure` at once
} vulkan_controls;

#endif
