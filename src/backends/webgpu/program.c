// Loads and launches a caller's kernel. Its WGSL depends on how a launch binds it: which uniforms come by value, and
// which read-only bindings lie in a buffer that another binding writes. WebGPU forbids that mix, so those are declared
// writable. Each such pattern gets a pipeline of its own, a variant, which is compiled when it is first met.
#include <string.h>
#include <sys/param.h>

#include "backends/webgpu/device.h"
#include "base/memory.h"
#include "compiler/ir/walk.h"

enum { MAX_VARIANTS = 16, MAX_WORDS = IR_MAX_ARGUMENTS_SIZE / WORD + 4 };

typedef struct variant {
    struct variant *next; // the more recently used come first
    pipeline compiled;
    struct arena arena;
    uint8_t placements[];
} variant;

typedef struct webgpu_program {
    const ir_kernel *kernel;
    const ir_signature *signature;
    variant *variants;
    plait_kernel_stats stats;
} webgpu_program;

// Variants

typedef struct emission {
    const webgpu_program *program;
    wgsl_options options;
    variant *made;
    struct arena text_memory;
    emitted code;
} emission;

static void emit(void *context) {
    emission *job = context;
    const ir_kernel *kernel = job->program->kernel;
    ir_require_inlinable(&job->text_memory, kernel);
    job->code = emit_wgsl_variant(&job->made->arena, &job->text_memory, kernel, job->program->signature, &job->options,
                                  &job->made->compiled.interface);
}

static void free_variant(variant *unused) {
    arena_release(&unused->arena);
    host_free(unused);
}

// Called without the lock.
static plait_status create_variant(webgpu_device *device, webgpu_program *program, const uint8_t *placements,
                                   variant **out_variant) {
    size_t count = program->signature->slot_count;
    variant *made = host_allocate(sizeof *made + count);
    if (!made) return error_host_memory(sizeof *made + count);
    memcpy(made->placements, placements, count);
    made->compiled.stats = &program->stats;
    emission job = {.program = program, .options = device->dialect, .made = made};
    job.options.placements = placements;
    plait_status status = attempt(emit, &job);
    if (status == PLAIT_OK) status = pipeline_create(device, job.code.source, &made->compiled);
    arena_release(&job.text_memory);
    if (status == PLAIT_OK) *out_variant = made;
    if (status != PLAIT_OK) free_variant(made);
    return status;
}

static void keep_variants(webgpu_device *device, webgpu_program *program, uint32_t count) {
    variant **link = &program->variants;
    for (; count && *link; count--) link = &(*link)->next;
    while (*link) {
        variant *unused = *link;
        *link = unused->next;
        pipeline_destroy(device, &unused->compiled);
        free_variant(unused);
    }
}

// Puts the variant first among the program's. May unlock.
static plait_status choose_variant(webgpu_device *device, webgpu_program *program, const uint8_t *placements) {
    variant **link = &program->variants;
    while (*link && memcmp((*link)->placements, placements, program->signature->slot_count) != 0) link = &(*link)->next;
    variant *chosen = *link;
    if (chosen) {
        *link = chosen->next;
    } else {
        pthread_mutex_unlock(&device->lock);
        plait_status status = create_variant(device, program, placements, &chosen);
        pthread_mutex_lock(&device->lock);
        if (!chosen) return status;
        keep_variants(device, program, MAX_VARIANTS - 1);
    }
    chosen->next = program->variants;
    program->variants = chosen;
    return PLAIT_OK;
}

plait_status program_load(backend_device *opened, const executable *code, backend_program **out_program) {
    webgpu_program *program = host_allocate(sizeof *program);
    if (!program) return error_host_memory(sizeof *program);
    *program = (webgpu_program){.kernel = code->kernel, .signature = code->signature};
    uint8_t placements[IR_MAX_BINDINGS];
    wgsl_default_placements(code->signature, placements);
    plait_status status = create_variant(opened, program, placements, &program->variants);
    if (status == PLAIT_OK) *out_program = program;
    if (status != PLAIT_OK) host_free(program);
    return status;
}

void program_unload(backend_device *opened, backend_program *loaded) {
    webgpu_device *device = opened;
    pthread_mutex_lock(&device->lock);
    keep_variants(device, loaded, 0);
    pthread_mutex_unlock(&device->lock);
    host_free(loaded);
}

void program_get_stats(backend_device *opened, backend_program *loaded, plait_kernel_stats *out_stats) {
    webgpu_device *device = opened;
    pthread_mutex_lock(&device->lock);
    *out_stats = ((webgpu_program *)loaded)->stats;
    pthread_mutex_unlock(&device->lock);
}

// Launching

static uint8_t choose_placement(const ir_signature *signature, const ir_argument *given, uint32_t slot) {
    uint64_t address = given[slot].address;
    if (!address) return signature->slots[slot].value_offset ? WGSL_BY_VALUE : WGSL_APART;
    if (wgsl_is_writable(signature->slots[slot].variable)) return WGSL_APART;
    uint8_t placement = WGSL_APART;
    for (uint32_t other = 0; other < signature->slot_count; other++) {
        if (buffer_index(given[other].address) != buffer_index(address)) continue;
        const ir_variable *variable = signature->slots[other].variable;
        bool is_empty = !given[other].length && !variable->type->size;
        if (given[other].address == address && variable->written && !is_empty) return (uint8_t)other;
        if (wgsl_is_writable(variable)) placement = WGSL_WRITABLE;
    }
    return placement;
}

static void gather_words(const wgsl_interface *interface, const ir_arguments *arguments, const uint32_t first[3],
                         uint32_t *out_words) {
    for (size_t i = 0; i < interface->words.count; i++) {
        wgsl_word word = interface->words.items[i];
        size_t axis = (word.offset - offsetof(ir_arguments, first)) / WORD;
        memcpy(&out_words[i], axis < 3 ? (const char *)&first[axis] : (const char *)arguments + word.offset, WORD);
        out_words[i] = (uint32_t)((uint64_t)out_words[i] >> word.shift);
    }
}

// A grid past the device's limit is several dispatches, each told its first workgroup.
static plait_status dispatch_grid(webgpu_device *device, pipeline *chosen, const ir_arguments *arguments) {
    const wgsl_interface *interface = &chosen->interface;
    uint32_t indices[IR_MAX_BINDINGS], words[MAX_WORDS];
    for (size_t i = 0; i < interface->buffers.count; i++) {
        wgsl_buffer bound = interface->buffers.items[i];
        uint64_t address = arguments->slots[bound.slot].address;
        indices[i] = address ? buffer_index(address) : bound.writable ? BUFFER_EMPTY_WRITABLE : BUFFER_EMPTY_READ_ONLY;
    }
    const uint32_t *groups = arguments->groups;
    uint64_t width = (groups[0] - 1) / interface->groups_per_block + 1;
    uint64_t most = device->adapter->limits.maxComputeWorkgroupsPerDimension;
    plait_status status = PLAIT_OK;
    for (uint64_t z = 0; z < groups[2] && status == PLAIT_OK; z += most)
        for (uint64_t y = 0; y < groups[1] && status == PLAIT_OK; y += most)
            for (uint64_t x = 0; x < width && status == PLAIT_OK; x += most) {
                uint32_t workgroups[3] = {MIN(width - x, most), MIN(groups[1] - y, most), MIN(groups[2] - z, most)};
                gather_words(interface, arguments, (uint32_t[]){x, y, z}, words);
                submission_flush_if_full(device);
                status = pipeline_dispatch(device, chosen, indices, words, workgroups);
            }
    return status;
}

static void note_fault(void *stream, const void *word, __attribute__((unused)) size_t size) {
    ((webgpu_stream *)stream)->loop_was_truncated |= *(const uint32_t *)word != 0;
}

plait_status program_launch(webgpu_device *device, webgpu_stream *stream, const command *work) {
    webgpu_program *program = work->program;
    uint8_t placements[IR_MAX_BINDINGS];
    for (uint32_t i = 0; i < program->signature->slot_count; i++)
        placements[i] = choose_placement(program->signature, work->arguments->slots, i);
    plait_status status = choose_variant(device, program, placements);
    if (status != PLAIT_OK) return status;
    pipeline *chosen = &program->variants->compiled;
    if (!chosen->interface.checks_loops) return dispatch_grid(device, chosen, work->arguments);

    uint64_t fault = buffer_address(BUFFER_FAULT);
    status = transfer_fill_bytes(device, fault, 0, WORD);
    if (status == PLAIT_OK) status = dispatch_grid(device, chosen, work->arguments);
    return status == PLAIT_OK
               ? transfer_download(device, &(command){.from = fault, .size = WORD, .host = stream}, note_fault)
               : status;
}
