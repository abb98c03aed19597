// Loading one program, and a list of them on threads that last for the call.
#include "runtime/program/loader.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "os/condition.h"
#include "os/environment.h"
#include "os/processor.h"
#include "os/thread.h"

enum { MAX_COMPILE_THREADS = 32 }; // each compile holds much memory, and on cpu four open files

void loader_create(device_state *device) {
    const char *chosen = environment_get("PLAIT_THREADS");
    long most = chosen ? strtol(chosen, NULL, 10) : 0;
    if (most < 1 || most > MAX_COMPILE_THREADS) most = MAX_COMPILE_THREADS;
    uint32_t cores = processor_count_cores();
    device->compile_threads = MIN(cores, (uint32_t)most);
    condition_init(&device->load_ended);
}

void loader_destroy(device_state *device) {
    pthread_cond_destroy(&device->load_ended);
}

// One program

typedef struct loading {
    const device_state *device;
    backend_program *loaded;
} loading;

static plait_status load_on_device(void *context, const executable *code) {
    loading *job = context;
    return job->device->backend->load(job->device->handle, code, &job->loaded);
}

static void *take_from_device(void *context, size_t *out_size) {
    const loading *job = context;
    return job->device->backend->take_binary(job->device->handle, job->loaded, out_size);
}

// For a program that is neither loaded nor loading. In the kernel cache, its binary's bytes take the place of its
// text's.
static plait_status load(device_state *device, program *prog, uint64_t traced_from) {
    executable *code = prog->code;
    size_t text_size = code->text.source_size;
    loading job = {.device = device};
    prog->is_loading = true;
    device_unlock(device);
    compile_options options = {&device->disk, load_on_device, &job, take_from_device};
    plait_status status = compile_back_half(code, prog->name, &device->target, &options);
    if (traced_from) trace_note_compile(&device->trace, traced_from, prog->name, !code->is_from_cache);
    device_lock(device);
    prog->is_loading = false;
    pthread_cond_broadcast(&device->load_ended);

    bool was_cached = cache_remove(&device->kernel_cache, &prog->base.entry);
    if (status != PLAIT_OK) {
        if (was_cached) program_release(device->queues, prog);
        return status;
    }
    prog->loaded = job.loaded;
    prog->base.entry.bytes += code->size - text_size;
    device->stats.compiles += !code->is_from_cache;
    if (was_cached) cache_insert(&device->kernel_cache, &prog->base.entry);
    return PLAIT_OK;
}

plait_status program_load_since(device_state *device, program *prog, uint64_t traced_from) {
    while (prog->is_loading) pthread_cond_wait(&device->load_ended, device->lock);
    return prog->loaded ? PLAIT_OK : load(device, prog, traced_from);
}

// Several programs

// The device's lock guards it.
typedef struct load_batch {
    device_state *device;
    program *const *programs;
    size_t count, next;
    uint32_t spare_threads;
    plait_status failure;
    size_t failed_index;
    char failure_text[ERROR_CAPACITY];
} load_batch;

// Moves `next` to a program that no thread has begun, other than `taken`. False if there is none.
static bool find_work(load_batch *batch, const program *taken) {
    for (; batch->failure == PLAIT_OK && batch->next < batch->count; batch->next++) {
        const program *prog = batch->programs[batch->next];
        if (prog && prog != taken && !prog->loaded && !prog->is_loading) return true;
    }
    return false;
}

static void note_failure(load_batch *batch, size_t index, plait_status status) {
    if (batch->failure != PLAIT_OK && batch->failed_index < index) return;
    batch->failure = status;
    batch->failed_index = index;
    snprintf(batch->failure_text, sizeof batch->failure_text, "%s", plait_last_error());
}

static void *run_helper(void *context);

// Each thread starts at most one helper, and only if there is a program for it. So there are never more threads than
// programs to load, and where the system refuses a thread the others do its share.
static void load_until_done(load_batch *batch) {
    device_state *device = batch->device;
    pthread_t helper;
    bool has_helper = false;
    while (find_work(batch, NULL)) {
        size_t index = batch->next++;
        program *prog = batch->programs[index];
        if (!has_helper && batch->spare_threads && find_work(batch, prog)) {
            has_helper = thread_start(&helper, "plait-compile", run_helper, batch);
            batch->spare_threads -= has_helper;
        }
        plait_status status = load(device, prog, trace_now(&device->trace));
        if (status != PLAIT_OK) note_failure(batch, index, status);
    }
    if (!has_helper) return;
    device_unlock(device);
    pthread_join(helper, NULL);
    device_lock(device);
}

static void *run_helper(void *context) {
    load_batch *batch = context;
    device_lock(batch->device);
    load_until_done(batch);
    device_unlock(batch->device);
    return NULL;
}

// The last loop waits for the programs that other calls were loading, and takes over any at which those failed.
plait_status programs_load(device_state *device, program *const *programs, size_t count) {
    load_batch batch = {device, programs, count, .spare_threads = device->compile_threads - 1};
    load_until_done(&batch);
    if (batch.failure != PLAIT_OK) return error_set(batch.failure, "%s", batch.failure_text);
    plait_status status = PLAIT_OK;
    for (size_t i = 0; status == PLAIT_OK && i < count; i++)
        if (programs[i]) status = program_load_since(device, programs[i], trace_now(&device->trace));
    return status;
}
