// Work that goes on for long.
#include "runtime/endurance.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 8 };

// The whole heap, a driver's part too. A sanitizer's heap counts as 0, and has its own check for leaks.
static uint64_t heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static uint64_t trimmed_heap_bytes(void) {
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    assert_ok(plait_trim(device));
    return heap_bytes();
}

// A driver's own pools settle at a size that depends on timing.
static void assert_flat(uint64_t before, uint64_t after) {
    assert_in_range(after, 0, before + (!device_is_host() && !device_is("simulated") ? 4 << 20 : 64 << 10));
}

static void allocate_run_and_free(plait_kernel kernel, plait_buffer total, uint64_t *seed, uint32_t rounds) {
    for (uint32_t round = 0; round < rounds; round++) {
        plait_buffer scratch;
        uint64_t size = 4 + (test_random(seed) >> (12 + test_random(seed) % 20));
        assert_ok(plait_buffer_create(device, &(plait_buffer_desc){.size = size, .uninitialized = true}, &scratch));
        assert_ok(plait_buffer_copy(device, scratch, 0, total, 0, 4));
        assert_ok(plait_dispatch(device,
                                 JOB(.kernel = kernel, BINDINGS({.buffer = scratch}), .grid = plait_groups(1, 1, 1))));
        assert_ok(plait_buffer_copy(device, total, 0, scratch, 0, 4));
        assert_ok(plait_buffer_free(device, scratch));
        // wgpu-native keeps the memory of as many commands as were ever in flight, which timing would decide.
        if (round % 16 == 0 && device_is("webgpu")) assert_ok(plait_wait(device, PLAIT_FOREVER));
    }
}

void endure_allocations(uint32_t rounds) {
    plait_kernel increment = kernel_of("increment");
    plait_buffer total = zeroed_buffer(4);
    uint64_t seed = 6;
    allocate_run_and_free(increment, total, &seed, rounds / 4);
    uint64_t early = trimmed_heap_bytes();
    allocate_run_and_free(increment, total, &seed, rounds - rounds / 4);
    plait_stats stats = stats_now();
    assert_true(stats.buffers == 1 && stats.buffer_bytes == 4);
    assert_in_range(stats.buffer_pool.bytes, 1, 8 << 20); // one allocation of each size
    assert_flat(early, trimmed_heap_bytes());
    assert_buffer_counted(total, 1, (int32_t)rounds, 0);
}

void endure_openings(uint32_t rounds) {
    plait_kernel_desc source = source_of("increment");
    uint64_t early = 0;
    keep_cuda_context(true);
    for (uint32_t round = 0; round < rounds; round++) {
        int32_t word = 0;
        plait_ticket ticket;
        plait_event event;
        plait_dispatch_desc job = {BINDINGS(IN_OUT(NULL, &word, 1))};
        assert_ok(plait_kernel_create(device, &source, &job.kernel));
        assert_ok(plait_run(device, &job));
        assert_int_equal(word, 1);
        zeroed_buffer(100000);
        assert_ok(plait_run_async(device, &job, &ticket));
        assert_ok(plait_event_record(device, &event));
        reopen_device();
        if (round == rounds / 4) early = heap_bytes();
    }
    assert_flat(early, heap_bytes());
    keep_cuda_context(false);
}

typedef struct worker {
    pthread_t thread;
    const plait_kernel_desc *source;
    plait_buffer counter;
    uint32_t increments;
    char fault[512];
} worker;

// Something else that a thread does now and then, which also adds 1 to `own`.
static plait_status interlude(uint32_t which, plait_kernel kernel, int32_t *own) {
    plait_dispatch_desc job = {.kernel = kernel, BINDINGS(IN_OUT(NULL, own, 1))};
    if (which % 4 == 0) return plait_run(device, &job);
    if (which % 4 == 1) return plait_run_batch(device, &(plait_batch_desc){.jobs = &job, .job_count = 1});
    if (which % 4 == 2) {
        plait_ticket ticket;
        plait_status status = plait_run_async(device, &job, &ticket);
        if (status == PLAIT_OK) status = plait_ticket_wait(device, ticket, UINT64_C(60000) * MILLISECOND);
        return status == PLAIT_OK ? plait_ticket_free(device, ticket) : status;
    }
    plait_binding scratch = {0};
    job.bindings = &scratch;
    plait_status status = plait_buffer_create(device, &(plait_buffer_desc){.size = 4, .data = own}, &scratch.buffer);
    if (status == PLAIT_OK) status = plait_dispatch(device, &job);
    if (status == PLAIT_OK) status = plait_buffer_read_queued(device, scratch.buffer, 0, own, 4);
    if (status == PLAIT_OK) status = plait_buffer_free(device, scratch.buffer);
    if (status == PLAIT_OK && which % 16 == 3) status = plait_trim(device);
    return status == PLAIT_OK ? plait_wait(device, PLAIT_FOREVER) : status;
}

static void *work(void *context) {
    worker *own = context;
    plait_dispatch_desc job = {BINDINGS({.buffer = own->counter})};
    plait_status status = plait_kernel_create(device, own->source, &job.kernel);
    int32_t interludes = 0, counted_by_device = 0;
    for (uint32_t i = 0; status == PLAIT_OK && i < own->increments; i++) {
        status = plait_dispatch(device, &job);
        if (status == PLAIT_OK && i % 50 == 0)
            status = interlude((uint32_t)interludes++, job.kernel, &counted_by_device);
    }
    if (status == PLAIT_OK) status = plait_kernel_free(device, job.kernel);
    if (interludes != counted_by_device) snprintf(own->fault, sizeof own->fault, "a thread's own count is wrong");
    if (status != PLAIT_OK) snprintf(own->fault, sizeof own->fault, "%s", plait_last_error());
    return NULL;
}

static void run_threads(worker each) {
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = each;
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++) assert_string_equal(workers[i].fault, "");
}

void endure_threads(uint32_t increments) {
    plait_kernel_desc source = source_of("increment");
    worker each = {.source = &source, .counter = zeroed_buffer(4), .increments = increments / 4};
    run_threads(each);
    uint64_t early = trimmed_heap_bytes();
    each.increments = increments - increments / 4;
    run_threads(each);
    assert_flat(early, trimmed_heap_bytes());
    assert_buffer_counted(each.counter, 1, (int32_t)(THREADS * increments), 0);
    plait_stats stats = stats_now();
    assert_true(stats.buffers == 1 && stats.kernels == 0 && stats.tickets == 0 && stats.kernel_cache.entries == 1);
}
