// The cpu back end: emitted C, built by the system's compiler, with its workgroups spread over threads.
#include "backends/cpu/cpu.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/cpu/compiler.h"
#include "backends/cpu/team.h"
#include "base/memory.h"

enum {
    SCRATCH_ALIGNMENT = 64,
    SCRATCH_BUDGET = 1 << 30, // for one kernel: past it, fewer threads take part
    CHUNKS_PER_THREAD = 16,   // enough to even out workgroups of unlike length
    MAX_CHUNK = 1 << 16,      // workgroups
    PROCESSOR_CAPACITY = 8192,
};

typedef struct cpu_device {
    c_compiler compiler;
    char identity[3 * PATH_MAX + PROCESSOR_CAPACITY];
    team threads;
} cpu_device;

typedef struct cpu_program {
    cpu_entry *entry;
    void *library;
    uint32_t seats;      // the threads that have scratch space
    size_t scratch_size; // for each
    char scratch[];      // from its first aligned byte
} cpu_program;

typedef struct processor {
    char name[128];
    char features[PROCESSOR_CAPACITY]; // whatever -march=native depends on
} processor;

static void read_processor(processor *out) {
    static const char *const fields[] = {"vendor_id", "cpu", "cpu family",      "model",    "model name",
                                         "flags",     "isa", "CPU implementer", "CPU part", "Features"};
    *out = (processor){.name = "the host's processor"};
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file) return;
    char line[PROCESSOR_CAPACITY];
    while (fgets(line, sizeof line, file) && line[0] != '\n') {
        sscanf(line, "model name : %127[^\n]", out->name);
        line[strcspn(line, "\n")] = 0;
        size_t length = strcspn(line, "\t:"), used = strlen(out->features);
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            if (strlen(fields[i]) == length && memcmp(line, fields[i], length) == 0)
                memcpy(out->features + used, line, strnlen(line, sizeof out->features - used - 1));
    }
    fclose(file);
}

static plait_status count_threads(uint32_t *out_count) {
    cpu_set_t allowed;
    long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : TEAM_MAX_SIZE;
    const char *chosen = secure_getenv("PLAIT_THREADS");
    char *end = "";
    if (chosen && *chosen) count = strtol(chosen, &end, 10);
    *out_count = (uint32_t)count;
    if (!*end && count >= 1 && count <= TEAM_MAX_SIZE) return PLAIT_OK;
    return error_set(PLAIT_ERROR_NO_DEVICE, "PLAIT_THREADS is '%s'. Fix: set it to a number from 1 to %d, or unset it.",
                     chosen, TEAM_MAX_SIZE);
}

static plait_status read_settings(c_compiler *out_compiler, uint32_t *out_threads) {
    plait_status status = count_threads(out_threads);
    return status == PLAIT_OK ? c_compiler_find(out_compiler) : status;
}

static plait_status cpu_count(uint32_t *out_count) {
    c_compiler compiler;
    uint32_t threads;
    *out_count = 1;
    return read_settings(&compiler, &threads);
}

static plait_status cpu_describe(__attribute__((unused)) uint32_t ordinal, plait_device_info *out_info) {
    c_compiler compiler;
    uint32_t threads;
    plait_status status = read_settings(&compiler, &threads);
    if (status != PLAIT_OK) return status;
    processor host;
    read_processor(&host);
    snprintf(out_info->description, sizeof out_info->description, "%s, %u thread%s", host.name, threads,
             threads == 1 ? "" : "s");
    snprintf(out_info->version, sizeof out_info->version, "%.255s", compiler.file.path);
    out_info->is_gpu = false;
    out_info->features = PLAIT_FEATURE_INT64 | PLAIT_FEATURE_F64 | PLAIT_FEATURE_CANCEL;
    out_info->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    out_info->limits = (plait_limits){.max_buffer_bytes = out_info->memory_bytes,
                                      .max_workgroup_bytes = 1 << 20,
                                      .max_private_bytes = 4 << 20,
                                      .max_workgroup_size = {1024, 1024, 64},
                                      .max_workgroup_invocations = 1024,
                                      .subgroup_size = 1};
    return PLAIT_OK;
}

static plait_status cpu_open(__attribute__((unused)) uint32_t ordinal, backend_device **out_device) {
    cpu_device *device = host_allocate(sizeof *device);
    if (!device) return error_host_memory(sizeof *device);
    uint32_t threads;
    plait_status status = read_settings(&device->compiler, &threads);
    if (status != PLAIT_OK) {
        host_free(device);
        return status;
    }
    processor host;
    read_processor(&host);
    snprintf(device->identity, sizeof device->identity, "cpu\n%s\n%s\n%s\n%s\n%s", device->compiler.command,
             device->compiler.file.path, device->compiler.file.stamp, c_compiler_flags, host.features);
    team_start(&device->threads, threads);
    *out_device = device;
    return PLAIT_OK;
}

static void cpu_close(backend_device *opened) {
    cpu_device *device = opened;
    team_stop(&device->threads);
    host_free(device);
}

static const char *cpu_compiler_identity(backend_device *opened) {
    return ((cpu_device *)opened)->identity;
}

static plait_status cpu_compile(backend_device *opened, const emitted *code, void **out_binary, size_t *out_size) {
    return c_compiler_run(&((cpu_device *)opened)->compiler, code->source, code->source_size, out_binary, out_size);
}

enum { DESCRIPTOR_PATH_CAPACITY = 256 };

// A path to the open file that no other loaded file has had. dlopen() takes a path that it knows for the library that
// it loaded from there, and descriptors are reused, so this spells the inode's bits as "/" and "/.". It names the
// process by number because a debugger opens the path too.
static bool name_descriptor(int descriptor, char *out_path) {
    char process[32] = "";
    struct stat file;
    if (readlink("/proc/self", process, sizeof process - 1) < 0 || fstat(descriptor, &file) != 0) return false;
    char *end = out_path + sprintf(out_path, "/proc/%s/fd", process);
    for (uint64_t bits = file.st_ino; bits; bits >>= 1) end = stpcpy(end, bits & 1 ? "/." : "/");
    sprintf(end, "/%d", descriptor);
    return true;
}

static plait_status load_library(const void *binary, size_t size, cpu_program *program) {
    static const library_symbol entry = {EMIT_ENTRY_NAME, offsetof(cpu_program, entry)};
    char path[DESCRIPTOR_PATH_CAPACITY];
    int descriptor = memfd_create("plait-kernel", MFD_CLOEXEC);
    bool ready =
        descriptor >= 0 && write(descriptor, binary, size) == (ssize_t)size && name_descriptor(descriptor, path);
    const char *reason = ready ? plait_last_error() : strerror(errno);
    if (ready) program->library = library_load(path, &entry, 1, program);
    if (descriptor >= 0) close(descriptor);
    if (program->library) return PLAIT_OK;
    return error_set(
        PLAIT_ERROR_COMPILER,
        "cannot load the compiled kernel: %s. Fix: check that the C compiler builds for this machine, that "
        "/proc is mounted, and that the process may open one more file and run code from memfd_create().",
        reason);
}

static plait_status cpu_load(backend_device *opened, const program_desc *desc, backend_program **out_program) {
    const cpu_device *device = opened;
    size_t scratch_size = roundup(desc->code.scratch_bytes, SCRATCH_ALIGNMENT);
    size_t seats = MIN(device->threads.size, MAX(1, SCRATCH_BUDGET / MAX(1, scratch_size)));
    size_t size = sizeof(cpu_program) + SCRATCH_ALIGNMENT + seats * scratch_size;
    cpu_program *program = host_allocate(size);
    if (!program) return error_host_memory(size);
    program->seats = (uint32_t)seats;
    program->scratch_size = scratch_size;
    plait_status status = load_library(desc->binary, desc->binary_size, program);
    if (status != PLAIT_OK) {
        host_free(program);
        return status;
    }
    *out_program = program;
    return PLAIT_OK;
}

static void cpu_unload(__attribute__((unused)) backend_device *opened, backend_program *loaded) {
    cpu_program *program = loaded;
    dlclose(program->library);
    host_free(program);
}

// A grid's workgroups, numbered along x, then y, then z.
typedef struct launch {
    cpu_program *program;
    const ir_arguments *arguments;
    const _Atomic int *cancel;
    uint64_t total, chunk;
    _Atomic uint64_t next;
} launch;

static void run_range(const launch *work, void *scratch, uint64_t first, uint64_t end) {
    const uint32_t *groups = work->arguments->groups;
    while (first < end && !*work->cancel) {
        uint64_t row = first / groups[0], x = first % groups[0];
        uint64_t count = MIN(end - first, groups[0] - x);
        work->program->entry(work->arguments, scratch, work->cancel, (uint32_t)x, (uint32_t)(row % groups[1]),
                             (uint32_t)(row / groups[1]), (uint32_t)count);
        first += count;
    }
}

static void take_chunks(void *context, uint32_t seat) {
    launch *work = context;
    char *scratch = work->program->scratch;
    scratch += -(uintptr_t)scratch % SCRATCH_ALIGNMENT + seat * work->program->scratch_size;
    // The host's rounding, flushing and traps must not reach the kernel, nor the kernel's flags the host.
    fenv_t hosts;
    fegetenv(&hosts);
    fesetenv(FE_DFL_ENV);
    while (!*work->cancel) {
        uint64_t first = atomic_fetch_add_explicit(&work->next, work->chunk, memory_order_relaxed);
        if (first >= work->total) break;
        run_range(work, scratch, first, MIN(first + work->chunk, work->total));
    }
    fesetenv(&hosts);
}

static plait_status cpu_execute(backend_device *opened, backend_program *loaded, const ir_arguments *arguments,
                                const _Atomic int *cancel) {
    cpu_device *device = opened;
    cpu_program *program = loaded;
    // A grid can hold 2^96 workgroups. Counting 2^63 of them takes centuries, so only a cancel ends such a launch.
    uint64_t plane = (uint64_t)arguments->groups[0] * arguments->groups[1];
    uint64_t total = plane > INT64_MAX / arguments->groups[2] ? INT64_MAX : plane * arguments->groups[2];
    uint64_t chunk = MIN(total / program->seats / CHUNKS_PER_THREAD + 1, MAX_CHUNK);
    launch work = {program, arguments, cancel, total, chunk, 0};
    team_run(&device->threads, (uint32_t)MIN(program->seats, total), take_chunks, &work);
    if (!*cancel) return PLAIT_OK;
    return error_set(PLAIT_ERROR_CANCELLED, "it was cancelled. Fix: run it again if its result is still needed.");
}

const backend cpu_backend = {
    .name = "cpu",
    .count = cpu_count,
    .describe = cpu_describe,
    .open = cpu_open,
    .close = cpu_close,
    .emit = emit_c,
    .compiler_identity = cpu_compiler_identity,
    .compile = cpu_compile,
    .load = cpu_load,
    .unload = cpu_unload,
    .execute = cpu_execute,
};
