// `plait run`: one kernel, from files to files.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "commands.h"
#include "findings.h"
#include "variable_options.h"

typedef struct job {
    const options *given;
    source *code;
    variable *variables; // one for each binding, in the order of the source's and the kernel's lists
    size_t variable_count;
    output *trace; // or NULL
    plait_device *device;
    plait_kernel kernel;
    const plait_kernel_info *info;
    bool has_printed;
} job;

static void print_message(const plait_message *message, void *user) {
    ((job *)user)->has_printed = true;
    if (message->dropped) fflush(stdout);
    fwrite(message->text, 1, message->size, message->dropped || outputs_use_stdout() ? stderr : stdout);
}

static bool lacks_length(const variable *self) {
    return self->info->type->runtime_sized && !self->in && !self->zeros;
}

static _Noreturn void fail_without_data(const variable *self) {
    const char *name = self->info->name;
    const plait_type *type = self->info->type;
    const char *other = lacks_length(self)                ? format("--zeros %s=COUNT", name)
                        : self->info->written             ? format("--out %s=PATH to start it at zero", name)
                        : type->kind == PLAIT_TYPE_STRUCT ? format("--value %s.MEMBER=NUMBER", name)
                        : type->kind >= PLAIT_TYPE_MATRIX ? format("--value '%s[INDEX]=NUMBER'", name)
                                                          : format("--value %s=NUMBER", name);
    fail("'%s' is %s, and nothing gives its %s. Fix: add %s, or --in %s=PATH.", name, spell(type),
         variable_is_named(self) ? "length" : "data", other, name);
}

static bool has_atomics(const plait_type *type) {
    for (uint32_t i = 0; type->kind == PLAIT_TYPE_STRUCT && i < type->count; i++)
        if (has_atomics(type->members[i]->type)) return true;
    return type->kind == PLAIT_TYPE_ATOMIC || (type->element && has_atomics(type->element));
}

// Whether an output can be assumed to be as long as the inputs. A store at any index but [id.x] might reach past that
// length and be lost. A kernel with atomics or workgroup memory mostly reduces its input, and one with a workgroup of
// several dimensions mostly takes its sizes from uniforms.
static bool looks_elementwise(const job *work) {
    const plait_kernel_info *info = work->info;
    for (size_t i = 0; i < info->binding_count; i++)
        if (info->bindings[i]->used && has_atomics(info->bindings[i]->type)) return false;
    return info->is_elementwise && !info->needs_grid && !work->given->grid.given && !info->workgroup_bytes &&
           info->workgroup_size[1] * info->workgroup_size[2] == 1;
}

// The input from which an output with no length takes its length and shape, or NULL where that would be a guess: the
// kernel must look elementwise, and the runtime-sized inputs must agree.
static const variable *find_model(const job *work, const variable *result) {
    if (!result->out || result->info->type->kind != PLAIT_TYPE_ARRAY || !looks_elementwise(work)) return NULL;
    const variable *model = NULL;
    for (size_t i = 0; i < work->variable_count; i++) {
        const variable *input = &work->variables[i];
        if (!input->in || !input->info->type->runtime_sized) continue;
        if (model && model->length != input->length) return NULL;
        if (!model) model = input;
    }
    return model;
}

static void load_variables(const job *work) {
    variable *end = work->variables + work->variable_count;
    for (variable *next = work->variables; next < end; next++)
        if (!variable_is_named(next) && work->info->bindings[next - work->variables]->used) fail_without_data(next);
    for (variable *next = work->variables; next < end; next++)
        if (variable_is_named(next) && !lacks_length(next)) variable_load(next, work->device);
    for (variable *next = work->variables; next < end; next++) {
        if (!variable_is_named(next) || !lacks_length(next)) continue;
        next->model = find_model(work, next);
        if (!next->model) fail_without_data(next);
        fprintf(stderr, "plait: '%s' has %" PRIu64 " elements, as '%s' has; --zeros %s=COUNT gives another length\n",
                next->info->name, next->model->length, next->model->info->name, next->info->name);
        variable_load(next, work->device);
    }
}

// A small uniform goes by value, so that a count in it can decide the default grid.
static plait_binding bind_variable(const job *work, const variable *self) {
    if (self->info->access != PLAIT_UNIFORM || self->size > PLAIT_MAX_INLINE_UNIFORM_SIZE)
        return (plait_binding){.name = self->info->name, .buffer = self->buffer};
    void *data = keep(self->size, 1);
    require(plait_buffer_read(work->device, self->buffer, 0, data, self->size));
    return (plait_binding){.name = self->info->name, .input = data, .size = self->size};
}

static plait_dispatch_desc describe_dispatch(const job *work) {
    const plait_kernel_info *info = work->info;
    plait_binding *bindings = keep(work->variable_count, sizeof *bindings);
    size_t count = 0;
    for (size_t i = 0; i < work->variable_count; i++)
        if (info->bindings[i]->used) bindings[count++] = bind_variable(work, &work->variables[i]);
    return (plait_dispatch_desc){
        .kernel = work->kernel, .bindings = bindings, .binding_count = count, .grid = work->given->grid};
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_median(double *seconds, uint64_t count) {
    qsort(seconds, count, sizeof *seconds, compare_times);
    fprintf(outputs_use_stdout() ? stderr : stdout, "median %.4f ms of %" PRIu64 " run%s (%.4f to %.4f)\n",
            500 * (seconds[(count - 1) / 2] + seconds[count / 2]), count, count == 1 ? "" : "s", 1000 * seconds[0],
            1000 * seconds[count - 1]);
    flush_results();
}

// What a kernel did before it was stopped may show why it never ended.
static _Noreturn void fail_timed_out(const job *work) {
    if (plait_cancel(work->device) == PLAIT_OK) {
        plait_wait(work->device, PLAIT_FOREVER); // for its messages
        fflush(stdout);
        findings_print(work->device);
    }
    fail("'%s' timed out: it had not finished after %g s. Fix: raise --timeout, or look for a loop that never ends.",
         work->info->name, work->given->timeout_seconds);
}

static void report_findings(const job *work) {
    size_t count = findings_print(work->device);
    if (count && work->given->strict)
        fail("'%s' has %zu finding%s, which --strict makes a failure. Fix: fix what is named above.", work->info->name,
             count, count == 1 ? "" : "s");
}

static void dispatch_all(const job *work, const plait_dispatch_desc *desc) {
    const options *given = work->given;
    uint64_t count = given->repeat ? given->repeat : 1;
    double *seconds = keep(count, sizeof *seconds);
    require(plait_wait(work->device, PLAIT_FOREVER)); // the uploads are no part of the first run's time
    double deadline = given->timeout_seconds > 0 ? now() + given->timeout_seconds : INFINITY;
    for (uint64_t i = 0; i < count; i++) {
        double start = now();
        double left_ns = 1e9 * (deadline - start);
        plait_status status = left_ns > 0 ? plait_dispatch(work->device, desc) : PLAIT_ERROR_TIMEOUT;
        if (status == PLAIT_OK) status = plait_wait(work->device, left_ns < 1e18 ? (uint64_t)left_ns : PLAIT_FOREVER);
        if (status == PLAIT_ERROR_TIMEOUT) fail_timed_out(work);
        require(status);
        seconds[i] = now() - start;
    }
    if (given->repeat) print_median(seconds, count);
}

static void save_trace(const job *work) {
    char *json = NULL;
    require(plait_trace_end(work->device, PLAIT_FOREVER, &json));
    output_open(work->trace);
    output_write(work->trace, json, strlen(json));
    output_close(work->trace);
    plait_text_free(json);
}

static void save_variables(const job *work) {
    bool saved = false;
    for (int streams = 0; streams < 2; streams++) { // files first: a stream cannot be taken back if one of them fails
        for (size_t i = 0; i < work->variable_count; i++) {
            variable *next = &work->variables[i];
            if (!next->out || output_is_stream(next->destination) != streams) continue;
            variable_save(next, work->device);
            saved = true;
        }
    }
    if (work->trace) save_trace(work);
    outputs_commit();
    if (!saved && !work->has_printed && !work->given->repeat && !work->trace)
        fputs("plait: the kernel ran; add --out VAR=PATH to keep a result\n", stderr);
}

static void run(const options *given) {
    job work = {.given = given, .code = source_open(given)};
    source_require_entry(work.code);
    work.variables = variables_collect(given, work.code);
    work.variable_count = work.code->info->binding_count;
    if (given->trace) work.trace = output_prepare(given->trace);
    work.device = open_device(given->device);
    if (work.trace) require(plait_trace_begin(work.device, NULL));
    findings_begin(work.device, given);
    require(plait_print_listen(work.device, &(plait_print_desc){.on_message = print_message, .user = &work}));
    source_require(work.code, plait_kernel_create(work.device, &work.code->desc, &work.kernel));
    require(plait_kernel_get_info(work.device, work.kernel, &work.info));
    load_variables(&work);
    plait_dispatch_desc desc = describe_dispatch(&work);
    dispatch_all(&work, &desc);
    flush_results();
    report_findings(&work);
    save_variables(&work);
    plait_device_close(work.device);
    source_close(work.code);
}

const command run_command = {
    .name = "run",
    .summary = "run a kernel on data from files",
    .help = "usage: plait run FILE [OPTIONS]\n\n"
            "Runs a WGSL kernel. VAR is a variable's name in it. A PATH that ends in .npy is a NumPy file; any other\n"
            "is raw bytes, and - is standard input or output. Text, images and other formats are refused, unless the\n"
            "name ends in .raw. A failed run leaves existing files as they were.\n"
            "NumPy has no bf16, so such a variable comes and goes as its bits, in uint16.\n\n"
            "  --in VAR=PATH         fill a variable from a file\n"
            "  --zeros VAR=COUNT     give a runtime-sized array COUNT elements, all zero\n"
            "  --value VAR=NUMBER    set a number: gain=2, p.size.x=64, p.size=64,32 or 'p.weights[2]=0.5'\n"
            "  --out VAR=PATH        save a variable afterwards; one that --in filled keeps its shape, and a\n"
            "                        runtime-sized array that nothing else names is as long as the inputs\n"
            "  --set NAME=VALUE      a value for an `override`\n"
            "  --entry NAME          the entry point, where there are several\n"
            "  --groups X[,Y[,Z]]    the number of workgroups; by default enough that more would change nothing,\n"
            "                        where the kernel's guards and the arrays' lengths show how many that is\n"
            "  --device D            cuda, cuda:1, vulkan, webgpu, cpu, reference, gpu or auto (the default,\n"
            "                        which $PLAIT_DEVICE replaces)\n"
            "  --repeat N            dispatch N times on the same buffers, and print the median time\n"
            "  --timeout SECONDS     fail if the dispatches take longer than this\n"
            "  --trace PATH          write a timeline of compiles, copies and kernels, for ui.perfetto.dev\n"
            "  --strict              refuse what WGSL refuses and wgpu lets pass, instead of warning; and fail\n"
            "                        at a finding: a race, a bad index or a missed barrier, which device reference\n"
            "                        looks for\n"
            "  --find-nan            on reference, the first NaN is a finding too\n\n"
            "example:\n"
            "  plait run examples/squares.wgsl --value scale=0.5 --zeros out=1000 --out out=squares.npy\n",
    .takes_file = true,
    .options = 1 << OPTION_IN | 1 << OPTION_ZEROS | 1 << OPTION_VALUE | 1 << OPTION_OUT | 1 << OPTION_SET |
               1 << OPTION_ENTRY | 1 << OPTION_GROUPS | 1 << OPTION_DEVICE | 1 << OPTION_REPEAT | 1 << OPTION_TIMEOUT |
               1 << OPTION_TRACE | 1 << OPTION_STRICT | 1 << OPTION_FIND_NAN,
    .run = run,
};
